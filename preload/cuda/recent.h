/* The short way through a launch.
 *
 * A loop launches the same kernels again and again. So each thread has a small hash table of its
 * recent launches, keyed by function, stream and shape (grid, block and shared memory). An entry
 * says where in the thread's chunk of the spool that launch's full record is. A launch that matches
 * an entry looks up no handle, and writes only a repeat: a short record that points at the full
 * one. Any other launch goes the long way, through launches.c, which makes an entry for next time.
 *
 * An entry holds only while no handle has been added or removed and, for a default stream, while
 * the same context is current.
 *
 * Between two launches, the driver and the program push our code and data out of the processor's
 * nearest caches and its branch predictor. So what costs here is each cache line that is touched
 * and each jump that is taken. */
#pragma once

#include "preload/core/draws.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/handles.h"

/* A table has 2^RECENT_BITS places. A key may be in any of RECENT_PROBES of them, in a row. */
enum { RECENT_BITS = 9, RECENT_PROBES = 4 };

struct recent_call {
    const void *function;
    CUstream stream;
    struct launch_shape shape;
    uint32_t changes;     /* cuda_handles.changes, from before the handles were looked up */
    uint64_t context_key; /* of the context that was current; 0 if the stream has its own */
    uint32_t chunks_left; /* thread.chunks_left then, which says what chunk the record is in */
    uint16_t word;        /* where it is in that chunk, in units of 8 bytes; 0 if it was lost */
    uint16_t draw_slot;   /* the kernel's place in draws_launches_to_pass */
};

_Static_assert(sizeof(struct recent_call) == 64, "one cache line");

/* Makes an entry. The driver must have been asked for its `context_key` after `end_ticks`. */
void cuda_recent_remember(struct recent_call launch, uint64_t end_ticks);

/* The table also keeps what other calls found out about a kernel in the current context, as some
 * programs ask before every launch. Such an entry has no stream, and the fact in place of a shape.
 */
enum recent_fact { RECENT_IS_LOADED = 1, RECENT_HAS_FUNCTION };

/* `changes` is cuda_handles.changes from before the fact was found out. */
void cuda_recent_note(const void *kernel, enum recent_fact fact, uint64_t changes);
bool cuda_recent_knows(const void *kernel, enum recent_fact fact);

/* The first of the places where a key may be. */
WARM struct recent_call *cuda_recent_home(const void *function, CUstream stream,
                                          struct launch_shape shape) {
    uint64_t key = (uintptr_t)function ^ (uintptr_t)stream << 7 ^ shape.grid[0] ^
                   (uint64_t)shape.grid[1] << 20 ^ (uint64_t)shape.grid[2] << 36;
    return &cuda_thread.recent_calls[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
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

/* The entry for a key, or NULL if there is none or a handle has changed since it was made. */
WARM const struct recent_call *cuda_recent_find(const void *function, CUstream stream,
                                                struct launch_shape shape) {
    if (UNLIKELY(thread.inside) || UNLIKELY(!cuda_thread.recent_calls))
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
    return ticks_read(cuda_thread.clock_is_tsc);
}

/* The time, or 0 if the driver says that another context is current. */
__attribute__((cold)) uint64_t cuda_recent_start_by_asking(const struct recent_call *recent);

/* Reads the clock, or returns false if the entry is for another context than the current one.
 * Asking the driver for that costs as much as reading the clock. So we don't ask while the process
 * has only one context, unless enough time has passed since the last launch for another to have
 * been made. */
WARM bool cuda_recent_start(const struct recent_call *recent, uint64_t *now_ticks) {
    if (LIKELY(cuda_thread.context_trusted_ticks) || !recent->context_key) {
        *now_ticks = cuda_recent_now();
        if (LIKELY(*now_ticks - cuda_thread.context_seen_ticks <
                   cuda_thread.context_trusted_ticks) ||
            !recent->context_key)
            return true;
    }
    *now_ticks = cuda_recent_start_by_asking(recent);
    return *now_ticks != 0;
}
