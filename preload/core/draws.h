/* With ACCSPY_GPU=sampled, which launches of each kernel are timed.
 *
 * A kernel's launches are divided into blocks of consecutive ones. One launch of each block is
 * drawn at random and timed, and stands for the whole block. A block's size is set before it
 * begins, so the sample is unbiased whatever the sizes are.
 *
 * Threads share a kernel's state without a lock. A race only skips a draw or makes one more. */
#pragma once

#include "preload/core/clock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { DRAWN_KERNELS = 1 << 14 };

/* By symbol id: how many launches are still to go untimed before the next that is drawn. */
extern _Atomic uint16_t draws_launches_to_pass[DRAWN_KERNELS];

/* Whether this launch is drawn. If so, every launch is until draws_take is called. */
WARM bool draws_is_due(uint32_t symbol) {
    _Atomic uint16_t *to_pass = &draws_launches_to_pass[symbol % DRAWN_KERNELS];
    uint16_t left = atomic_load_explicit(to_pass, memory_order_relaxed);
    if (UNLIKELY(left == 0))
        return true;
    atomic_store_explicit(to_pass, left - 1, memory_order_relaxed);
    return false;
}

/* Returns how many launches this one stands for. The very first is a block by itself. */
uint32_t draws_take(uint32_t symbol);

/* For a drawn launch that failed. If it was to be the very first, the next one is. */
void draws_note_failure(uint32_t symbol, uint32_t weight);

/* Beside a long kernel a sample costs next to nothing, so its blocks stay small. */
void draws_note_length(uint32_t symbol, bool is_long);
