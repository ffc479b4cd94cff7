#include "preload/core/cold_intervals.h"

#include "preload/core/own_stack.h"
#include "preload/core/spool.h"
#include "preload/core/stacks.h"

#include <limits.h>

struct cold_interval {
    enum interval_kind kind;
    uint64_t key;
    const char *text;
    uint64_t own_start_ticks;
};

static void begin_with_stack(void *argument) {
    const struct cold_interval *cold = argument;
    struct captured_stack stack;
    stacks_capture(&stack, cold);
    size_t length = strnlen(cold->text, PATH_MAX);
    size_t total = stacks_detail_bytes(&stack) + interval_begin_bytes(length);
    unsigned char *to = spool_reserve(total, true);
    if (!to)
        return;
    uint64_t now = clock_now();
    to = stacks_put_detail(to, &stack, now, 0);
    interval_put_begin(to,
                       (struct record_interval){{.id = cold->kind, .ticks = now}, cold->key, now},
                       cold->text, length);
    spool_publish(total);
    spool_write_overhead(OVERHEAD_CALL, cold->own_start_ticks, now - cold->own_start_ticks);
}

void interval_begin_cold(enum interval_kind kind, uint64_t key, const char *text) {
    struct cold_interval cold = {kind, key, text, clock_now()};
    if (spool_reserve(interval_begin_bytes(0), true)) /* or the stack would be taken for nothing */
        own_stack_run(begin_with_stack, &cold);
}
