/* Return addresses and Python frames. The collector turns the addresses into names. */
#pragma once

#include "schema/records.h"

#include <stddef.h>

struct captured_stack {
    uint32_t count;
    uint64_t frames[RECORD_FRAMES_MAX + RECORD_SCRIPT_FRAMES_MAX];
};

/* Opens the unwinder, unless ACCSPY_STACKS is off. */
void stacks_open(void);

/* The calling thread's stack without the shim's frames, and all that the collector needs in order
 * to name them. It is for work under own_stack_run, and `caller_stack` is a place in the frame
 * that called that. */
void stacks_capture(struct captured_stack *stack, const void *caller_stack);

static inline size_t stacks_detail_bytes(const struct captured_stack *stack) {
    return sizeof(struct record_detail) + stack->count * sizeof *stack->frames;
}

/* Writes a RECORD_DETAIL into reserved room, and returns where the next record goes. */
unsigned char *stacks_put_detail(unsigned char *to, const struct captured_stack *stack,
                                 uint64_t ticks, uint64_t own_ticks);
