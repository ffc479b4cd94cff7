#include "preload/core/draws.h"

#include "preload/core/handle_map.h"

/* A block is a quarter as long as all before it, within these. A kernel that has only ever been too
 * short gets nothing from more samples, and its blocks are twice as long as all before. */
enum { FEWEST = 2, MOST_IF_LONG = 32, MOST = 1024, GROWTH = 4, GROWTH_IF_SHORT = 2 };

enum { SEEN_SHORT = 1, SEEN_LONG = 2 };

_Atomic uint16_t draws_launches_to_pass[DRAWN_KERNELS];

static struct block {
    _Atomic uint16_t size;
    _Atomic uint16_t after_draw;
    _Atomic uint16_t before; /* launches in earlier blocks, until that no longer matters */
    _Atomic bool is_long;
    _Atomic uint8_t lengths_seen;
} blocks[DRAWN_KERNELS];

uint32_t draws_take(uint32_t symbol) {
    struct block *block = &blocks[symbol % DRAWN_KERNELS];
    uint32_t weight = block->size ? block->size : 1;
    uint32_t before = block->before + weight;
    uint32_t most = block->is_long ? MOST_IF_LONG : MOST;
    uint32_t wanted =
        block->lengths_seen == SEEN_SHORT ? before * GROWTH_IF_SHORT : before / GROWTH;
    uint32_t size = wanted < FEWEST ? FEWEST : wanted < most ? wanted : most;
    uint64_t random = handle_hash(clock_now(), symbol);
    uint32_t place = (uint32_t)(handle_hash(random ^ random >> 15, random) * size >> 32);

    draws_launches_to_pass[symbol % DRAWN_KERNELS] = (uint16_t)(block->after_draw + place);
    block->size = (uint16_t)size;
    block->after_draw = (uint16_t)(size - 1 - place);
    block->before = (uint16_t)(before < MOST * GROWTH ? before : MOST * GROWTH);
    return weight;
}

void draws_note_failure(uint32_t symbol, uint32_t weight) {
    if (weight >= FEWEST)
        return;
    struct block *block = &blocks[symbol % DRAWN_KERNELS];
    block->size = 0;
    block->after_draw = 0;
    block->before = 0;
    draws_launches_to_pass[symbol % DRAWN_KERNELS] = 0;
}

void draws_note_length(uint32_t symbol, bool is_long) {
    struct block *block = &blocks[symbol % DRAWN_KERNELS];
    block->is_long = is_long;
    block->lengths_seen |= is_long ? SEEN_LONG : SEEN_SHORT;
}
