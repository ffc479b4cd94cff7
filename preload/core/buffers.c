#include "preload/core/buffers.h"

#include "preload/core/handle_map.h"
#include "preload/core/own_memory.h"

enum { KINDS = 512, PROBES = 4, DIGESTS_OF_A_KIND = 128, SMALLEST_BYTES = 32 << 10, PARTS = 16 };

static struct kind {
    _Atomic uint32_t hash;
    _Atomic uint32_t copies;
} kinds[KINDS];

/* How many came before it, or DIGESTS_OF_A_KIND if that is more or there is no room to count. */
static uint32_t count_copy(const struct copy_shape *shape) {
    uint32_t hash = (uint32_t)handle_hash(shape->bytes, shape->direction) | 1;
    for (uint32_t at = hash / 2; at < hash / 2 + PROBES; at++) {
        struct kind *kind = &kinds[at % KINDS];
        uint32_t held = atomic_load_explicit(&kind->hash, memory_order_relaxed);
        if (!held && atomic_compare_exchange_strong(&kind->hash, &held, hash))
            held = hash;
        if (held == hash && kind->copies < DIGESTS_OF_A_KIND)
            return atomic_fetch_add(&kind->copies, 1);
        if (held == hash)
            break;
    }
    return DIGESTS_OF_A_KIND;
}

/* The first and last parts are at the ends. 0 if any can't be read. */
static uint64_t digest_of(uint64_t address, uint64_t bytes) {
    struct own_memory memory = own_memory_open();
    uint64_t words[8];
    uint64_t digest = 0;
    for (uint64_t part = 0; part < PARTS; part++) {
        uint64_t offset = (bytes - sizeof words) * part / (PARTS - 1);
        if (!memory.reader.read(&memory.reader, address + offset, words, sizeof words))
            return 0;
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            digest = handle_hash(words[i] ^ words[i] >> 32, digest + 1);
    }
    return digest % INT32_MAX + 1;
}

void buffers_observe(struct call *call, struct record_copy *copy, bool may_be_read) {
    uint32_t earlier = count_copy(&copy->shape);
    if (earlier == 0 && config.stacks != STACKS_OFF)
        call_mark_slow(call);
    if (earlier < DIGESTS_OF_A_KIND && may_be_read && copy->buffer &&
        copy->shape.bytes >= SMALLEST_BYTES)
        copy->digest = digest_of(copy->buffer, copy->shape.bytes);
}

void buffers_forget(void) {
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
        atomic_store_explicit(&kind->hash, 0, memory_order_relaxed);
        atomic_store_explicit(&kind->copies, 0, memory_order_relaxed);
    }
}
