/* A launch that is like a recent one of its thread needs no lookup, and leaves a repeat.
 *
 * The driver pushes our data out of the nearest cache on every call, so what costs here is each
 * line that is touched. Hence an entry has its own copy of the settings. */
#pragma once

#include "preload/cuda/contexts.h"
#include "preload/cuda/draws.h"
#include "preload/cuda/handles.h"

enum { RECENT_PAIR_BITS = 7 };

struct recent_launch {
    CUfunction function;
    CUstream stream;
    uint64_t changes;       /* of the handles, when they were looked up */
    uint64_t context_key;   /* 0 if the stream has a context of its own */
    uint32_t trusted_ticks; /* for which the context can't have changed since it was seen, or 0 */
    struct spool_place place;
    struct launch_shape shape;
    uint32_t most_ticks; /* a longer call gets a record of its own */
    uint32_t symbol;
    bool is_sampled;
    bool clock_is_tsc;
};

extern _Thread_local struct recent_launches {
    struct recent_launch *table; /* of pairs, the newer first; NULL until a launch is warm */
    uint64_t context_seen_ticks;
} cuda_recent __attribute__((tls_model("initial-exec")));

WARM struct recent_launch *cuda_recent_pair(CUfunction function, CUstream stream,
                                            struct launch_shape shape) {
    uint64_t key = (uintptr_t)function ^ (uintptr_t)stream << 7 ^ shape.grid[0] ^
                   (uint64_t)shape.grid[1] << 20 ^ (uint64_t)shape.grid[2] << 36;
    return &cuda_recent.table[(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_PAIR_BITS)) * 2];
}

WARM bool cuda_shapes_are_equal(const struct launch_shape *a, struct launch_shape b) {
    return !((a->grid[0] ^ b.grid[0]) | (a->grid[1] ^ b.grid[1]) | (a->grid[2] ^ b.grid[2]) |
             (a->block[0] ^ b.block[0]) | (a->block[1] ^ b.block[1]) | (a->block[2] ^ b.block[2]) |
             (a->shared_bytes ^ b.shared_bytes));
}

WARM bool cuda_recent_is(const struct recent_launch *recent, CUfunction function, CUstream stream,
                         struct launch_shape shape) {
    return recent->function == function && recent->stream == stream &&
           cuda_shapes_are_equal(&recent->shape, shape);
}

/* `launch` ended at `end_ticks`, and its context has been asked for since. */
void cuda_recent_remember(const struct recent_launch *launch, uint64_t end_ticks);

WARM uint64_t cuda_recent_now(const struct recent_launch *recent) {
    return ticks_read(recent->clock_is_tsc);
}

/* Returns the time, or 0 if the current context is another. Asking the driver costs as much as
 * reading the clock, and is spared where there is no other context and no time to have made one. */
WARM uint64_t cuda_recent_start(const struct recent_launch *recent) {
    if (recent->trusted_ticks) {
        uint64_t now_ticks = cuda_recent_now(recent);
        if (__builtin_expect(now_ticks - cuda_recent.context_seen_ticks < recent->trusted_ticks, 1))
            return now_ticks;
    }
    return !recent->context_key || recent->context_key == cuda_context_key(NULL)
               ? cuda_recent_now(recent)
               : 0;
}

/* The recent launch that this one is like, or NULL. Unless NULL, cuda_recent_end has to follow. */
WARM struct recent_launch *cuda_recent_begin(CUfunction function, CUstream stream,
                                             struct launch_shape shape, bool per_thread,
                                             uint64_t *start_ticks) {
    stream = cuda_stream_explicit(per_thread, stream);
    if (__builtin_expect(thread.inside || !cuda_recent.table, 0))
        return NULL;
    struct recent_launch *recent = cuda_recent_pair(function, stream, shape);
    if (__builtin_expect(!cuda_recent_is(recent, function, stream, shape), 0) &&
        !cuda_recent_is(++recent, function, stream, shape))
        return NULL;
    if (__builtin_expect(recent->changes != cuda_handles.changes ||
                             !spool_can_repeat(recent->place) || call_is_due_a_stack(),
                         0))
        return NULL;
    __asm__("" : "+r"(recent)); /* or GCC works the address out again at each use */
    *start_ticks = cuda_recent_start(recent);
    if (__builtin_expect(!*start_ticks || (recent->is_sampled && draws_is_due(recent->symbol)), 0))
        return NULL;
    thread.inside = true;
    thread.correlation = 0;
    return recent;
}

/* For one that failed, was slow or went into a graph. */
void cuda_recent_end_in_full(const struct recent_launch *recent, uint32_t id, CUresult result,
                             uint64_t start_ticks, uint64_t end_ticks);

/* The device tracer may have used the thread's chunk meanwhile. */
WARM void cuda_recent_end(struct recent_launch *recent, uint32_t id, CUresult result,
                          uint64_t start_ticks) {
    uint64_t end_ticks = cuda_recent_now(recent);
    if (__builtin_expect(result != CUDA_SUCCESS || end_ticks - start_ticks > recent->most_ticks ||
                             !spool_can_repeat(recent->place) ||
                             cuda_stream_is_capturing(recent->stream),
                         0)) {
        cuda_recent_end_in_full(recent, id, result, start_ticks, end_ticks);
        return;
    }
    spool_write_repeat(recent->place, end_ticks, end_ticks - start_ticks, thread.correlation);
    if (recent->trusted_ticks)
        cuda_recent.context_seen_ticks = end_ticks;
    thread.launches++;
    thread.inside = false;
}
