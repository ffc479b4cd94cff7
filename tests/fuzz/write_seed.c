/* Prints a spool, in spool_input.h's layout, that has a plausible record of every type. */
#include "schema/records.h"

#include <stdio.h>
#include <string.h>

static unsigned char chunk[4096];
static size_t used;
static uint64_t now = 1000000;

static void add(const void *record, size_t bytes, enum record_type type, uint32_t id,
                const char *text) {
    size_t total = text ? (bytes + strlen(text) + 8) / 8 * 8 : bytes;
    struct record_head head = {type, 0, total / 8, id, now};
    memcpy(chunk + used, record, bytes);
    memcpy(chunk + used, &head, sizeof head);
    if (text)
        memcpy(chunk + used + bytes, text, strlen(text) + 1);
    used += total;
}

#define ADD(name, type, id, text, ...)                                                             \
    add(&(struct name){__VA_ARGS__}, sizeof(struct name), type, id, text)

int main(void) {
    const struct launch_shape shape = {{2, 1, 1}, {32, 1, 1}, 0};
    const struct copy_shape copy = {100, COPY_H2D, MEMORY_PINNED};
    const struct traced_time time = {100000, 5000};
    ADD(record_head, RECORD_THREAD, 7, NULL, 0);
    ADD(record_head, RECORD_FACT, 0, "command=app", 0);
    ADD(record_head, RECORD_CALL_NAME, 1, "cuGraphLaunch", 0);
    ADD(record_head, RECORD_TIMING, TIMING_FULL, "", 0);
    ADD(record_object, RECORD_OBJECT, 0, "app", .end = 4096);
    ADD(record_module, RECORD_MODULE, 1, "", .address = 9, .bytes = 64, .image = IMAGE_PTX);
    ADD(record_symbol, RECORD_SYMBOL, 1, "_ZN1a1kIiEEvPT_", .module = 1);
    ADD(record_device, RECORD_DEVICE, 0, NULL, .limits = {132, 90, 2048, 32, 65536, 233472, 1024});
    ADD(record_resources, RECORD_RESOURCES, 1, NULL, .resources = {4, 64, 0});
    ADD(record_stream, RECORD_STREAM, 1, NULL, .context = 1);
    ADD(record_detail, RECORD_DETAIL, 1, "frame", .own_ticks = 10);
    ADD(record_phase, RECORD_PHASE, 1, NULL, .start_ticks = 100, 900000, PHASE_MODULE_LOAD, 1, 1);
    ADD(record_launch, RECORD_LAUNCH, 1, NULL, {.start_ticks = 100, 1, 1}, shape);
    now += 1000;
    uint32_t repeated = (uint32_t)used / 8;
    ADD(record_launch, RECORD_LAUNCH, 1, NULL, {.start_ticks = now - 100, 2, 1}, shape);
    ADD(record_copy, RECORD_COPY, 1, NULL, {.start_ticks = now - 50, 3, 1}, copy, 4096, 7);
    ADD(record_call, RECORD_CALL, 1, NULL, {.start_ticks = now - 10, 4, 1});
    ADD(record_overhead, RECORD_OVERHEAD, OVERHEAD_CALL, NULL, .own_ticks = 5);
    for (uint32_t correlation = 2; correlation <= 5; correlation++) {
        ADD(record_device_kernel, RECORD_DEVICE_KERNEL, correlation, NULL, .time = time, 1, shape);
        ADD(record_sample, RECORD_SAMPLE, correlation, NULL, .duration_ns = 200000, 2);
        ADD(record_device_copy, RECORD_DEVICE_COPY, correlation, NULL, .time = time, .shape = copy);
    }
    ADD(record_span, RECORD_SPAN, SPAN_JIT_COMPILE, "cache", .time = time, 7);
    ADD(record_span, RECORD_SPAN, SPAN_TRACER_WORK, "", .time = time, 7);
    ADD(record_span, RECORD_SPAN, SPAN_DEVICE_FAULTS, "", .time = time, .amount = 3);
    ADD(record_span, RECORD_SPAN, SPAN_LATE_COMPILE, "", .time = time, .amount = 1);
    ADD(record_script_place, RECORD_SCRIPT_PLACE, 1, "f\napp.py", .line = 3);
    for (uint32_t kind = INTERVAL_RANGE; kind < INTERVAL_KIND_END; kind++) {
        ADD(record_interval, RECORD_BEGIN, kind, "domain\nname", .key = kind, 50);
        ADD(record_interval, RECORD_END, kind, NULL, .key = kind);
    }
    for (uint32_t kind = PHASE_FIRST_LAUNCH; kind < PHASE_KIND_END; kind++) {
        now += 200000;
        ADD(record_phase, RECORD_PHASE, 1, NULL, .start_ticks = now - 100000, now, kind, 1, 1,
            .amount = 9);
        ADD(record_launch, RECORD_LAUNCH, 1, NULL, {.start_ticks = now - 100000, 0, 1}, shape);
    }
    ADD(record_head, RECORD_FACT, 0,
        "note=a text that is longer than a launch, and is still in the reader at the repeat", 0);
    ADD(record_head, RECORD_REPEAT, repeated, NULL, 0);
    ADD(record_head, RECORD_STREAM_END, 1, NULL, 0);
    printf("%c%c%c", (int)(used & 255), (int)(used >> 8), 1);
    return fwrite(chunk, 1, used, stdout) != used;
}
