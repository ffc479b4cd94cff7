/* A call that is like a recent one of its thread needs no lookup, and such a launch leaves a
 * repeat.
 *
 * Between two calls the driver and the program push us out of the nearest caches and the branch
 * predictor. So what costs here is each line that is touched and each jump that is taken. */
#pragma once

#include "preload/cuda/contexts.h"
#include "preload/cuda/draws.h"
#include "preload/cuda/handles.h"

enum { RECENT_BITS = 9, RECENT_PROBES = 4 };

struct recent_call {
    const void *function;
    CUstream stream; /* NULL for a recent_fact, which is then the first number of the shape */
    struct launch_shape shape;
    uint32_t changes;     /* of the handles, when they were looked up */
    uint64_t context_key; /* 0 if the stream has a context of its own */
    uint32_t chunks_left; /* with the next, where the launch's record is */
    uint16_t word;
    uint16_t draw; /* its place in draws_launches_to_pass */
};

_Static_assert(sizeof(struct recent_call) == 64, "one cache line");

/* `launch` has the record's place, and its context has been asked for since `end_ticks`. */
void cuda_recent_remember(struct recent_call launch, uint64_t end_ticks);

/* What a call other than a launch found out about a kernel in the current context. */
enum recent_fact { RECENT_IS_LOADED = 1, RECENT_HAS_FUNCTION };

/* `changes` is from before the fact was found out. */
void cuda_recent_note(const void *kernel, enum recent_fact fact, uint64_t changes);
bool cuda_recent_knows(const void *kernel, enum recent_fact fact);

WARM struct recent_call *cuda_recent_home(const void *function, CUstream stream,
                                          struct launch_shape shape) {
    uint64_t key = (uintptr_t)function ^ (uintptr_t)stream << 7 ^ shape.grid[0] ^
                   (uint64_t)shape.grid[1] << 20 ^ (uint64_t)shape.grid[2] << 36;
    return &thread.recent.table[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
}

WARM bool cuda_recent_is(const struct recent_call *recent, const void *function, CUstream stream,
                         struct launch_shape shape) {
    const struct launch_shape *held = &recent->shape;
    return LIKELY(recent->function == function) && LIKELY(recent->stream == stream) &&
           LIKELY(held->grid[0] == shape.grid[0]) && LIKELY(held->grid[1] == shape.grid[1]) &&
           LIKELY(held->grid[2] == shape.grid[2]) && LIKELY(held->block[0] == shape.block[0]) &&
           LIKELY(held->block[1] == shape.block[1]) && LIKELY(held->block[2] == shape.block[2]) &&
           LIKELY(held->shared_bytes == shape.shared_bytes);
}

/* NULL unless there is one, and no handle has changed since. */
WARM const struct recent_call *cuda_recent_find(const void *function, CUstream stream,
                                                struct launch_shape shape) {
    if (UNLIKELY(thread.inside) || UNLIKELY(!thread.recent.table))
        return NULL;
    const struct recent_call *recent = cuda_recent_home(function, stream, shape);
    for (int left = RECENT_PROBES; UNLIKELY(!cuda_recent_is(recent, function, stream, shape));) {
        if (--left == 0)
            return NULL;
        recent++;
    }
    __asm__("" : "+r"(recent)); /* or GCC works the address out again at each use */
    return LIKELY(recent->changes == (uint32_t)cuda_handles.changes) ? recent : NULL;
}

WARM uint64_t cuda_recent_now(void) {
    return ticks_read(thread.recent.clock_is_tsc);
}

__attribute__((cold)) uint64_t cuda_recent_start_by_asking(const struct recent_call *recent);

/* Returns the time, or 0 if the current context is another. Asking the driver costs as much as
 * reading the clock, and is spared where there is no other context and no time to have made one. */
WARM uint64_t cuda_recent_start(const struct recent_call *recent) {
    if (LIKELY(thread.recent.trusted_ticks) || !recent->context_key) {
        uint64_t now_ticks = cuda_recent_now();
        if (LIKELY(now_ticks - thread.recent.context_seen_ticks < thread.recent.trusted_ticks) ||
            !recent->context_key)
            return now_ticks;
    }
    return cuda_recent_start_by_asking(recent);
}

/* The recent launch that this one is like, or NULL. Unless NULL, cuda_recent_end has to follow. */
WARM const struct recent_call *cuda_recent_begin(CUfunction function, CUstream stream,
                                                 struct launch_shape shape, bool per_thread,
                                                 uint64_t *start_ticks) {
    const struct recent_call *recent =
        cuda_recent_find(function, cuda_stream_explicit(per_thread, stream), shape);
    if (UNLIKELY(!recent))
        return NULL;
    *start_ticks = cuda_recent_start(recent);
    if (UNLIKELY(!*start_ticks) ||
        (UNLIKELY(thread.recent.is_sampled) && draws_is_due(recent->draw)))
        return NULL;
    thread.inside = true;
    thread.correlation = 0;
    return recent;
}

/* For one that failed, was slow, went into a graph, is due a stack or has no record to repeat. */
__attribute__((cold)) void cuda_recent_end_in_full(const struct recent_call *recent, uint32_t id,
                                                   CUresult result, uint64_t start_ticks,
                                                   uint64_t end_ticks);

/* The device tracer may have used the thread's chunk meanwhile. The loads come before the clock is
 * read, where they overlap with the end of the driver's work. */
WARM void cuda_recent_end(const struct recent_call *recent, uint32_t id, CUresult result,
                          uint64_t start_ticks) {
    if (UNLIKELY(result != CUDA_SUCCESS) || call_is_due_a_stack() ||
        !spool_can_repeat(recent->chunks_left, recent->word)) {
        cuda_recent_end_in_full(recent, id, result, start_ticks, cuda_recent_now());
        return;
    }
    uint64_t end_ticks = cuda_recent_now();
    if (UNLIKELY(end_ticks - start_ticks > thread.recent.most_ticks) ||
        (UNLIKELY(recent->stream != CU_STREAM_LEGACY) &&
         cuda_stream_is_capturing(recent->stream))) {
        cuda_recent_end_in_full(recent, id, result, start_ticks, end_ticks);
        return;
    }
    spool_write_repeat(recent->word, end_ticks, end_ticks - start_ticks, thread.correlation);
    if (LIKELY(recent->context_key))
        thread.recent.context_seen_ticks = end_ticks;
    thread.launches++;
    thread.inside = false;
}
