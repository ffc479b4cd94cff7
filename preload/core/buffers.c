#include "preload/core/buffers.h"

#include "preload/core/handle_map.h"
#include "preload/core/own_memory.h"

enum { KINDS = 512, PROBES = 4, SMALLEST_BYTES = 32 << 10, PARTS = 16 };
enum {
    EARLY_COPIES = 64,
    ROUND_COPIES = 256,
    DIGESTS_IN_A_ROUND = 8,
    UNCOUNTED = ROUND_COPIES - 1
};

static struct kind {
    _Atomic uint32_t hash;
    _Atomic uint32_t copies;
} kinds[KINDS];

/* How many came before it. Threads may miss each other's. */
static uint32_t count_copy(const struct copy_shape *shape) {
    uint32_t hash = (uint32_t)handle_hash(shape->bytes, shape->direction) | 1;
    for (uint32_t at = hash / 2; at < hash / 2 + PROBES; at++) {
        struct kind *kind = &kinds[at % KINDS];
        uint32_t held = atomic_load_explicit(&kind->hash, memory_order_relaxed);
        if (held != hash && (held || !atomic_compare_exchange_strong(&kind->hash, &held, hash)))
            continue;
        uint32_t earlier = atomic_load_explicit(&kind->copies, memory_order_relaxed);
        atomic_store_explicit(&kind->copies, earlier + 1, memory_order_relaxed);
        return earlier;
    }
    return UNCOUNTED;
}

/* The first and last parts are at the ends. 0 if any can't be read. */
static uint64_t digest_of(uint64_t address, uint64_t bytes) {
    struct own_memory memory = own_memory_open();
    uint64_t words[2];
    uint64_t digest = 0;
    for (uint64_t part = 0; part < PARTS; part++) {
        uint64_t offset = (bytes - sizeof words) * part / (PARTS - 1);
        if (!memory.reader.read(&memory.reader, address + offset, words, sizeof words))
            return 0;
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            digest = handle_hash(words[i] ^ words[i] >> 32, digest + 1);
    }
    return digest % ((1 << DIGEST_CONTENT_BITS) - 1) + 1;
}

void buffers_observe(struct call *call, struct record_copy *copy, uint64_t device_end,
                     bool may_be_read) {
    uint32_t earlier = count_copy(&copy->shape);
    if (earlier == 0 && config.stacks != STACKS_OFF)
        call_mark_slow(call);
    if ((earlier >= EARLY_COPIES && earlier % ROUND_COPIES >= DIGESTS_IN_A_ROUND) || !may_be_read ||
        !copy->buffer || copy->shape.bytes < SMALLEST_BYTES)
        return;
    uint64_t content = digest_of(copy->buffer, copy->shape.bytes);
    if (content)
        copy->digest =
            (uint32_t)(handle_hash(device_end, 0) >> DIGEST_CONTENT_BITS << DIGEST_CONTENT_BITS |
                       content);
    if (!call_needs_detail(call))
        spool_write_overhead(OVERHEAD_CALL, call->end_ticks, clock_now() - call->end_ticks);
}

void buffers_forget(void) {
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
        atomic_store_explicit(&kind->hash, 0, memory_order_relaxed);
        atomic_store_explicit(&kind->copies, 0, memory_order_relaxed);
    }
}
