/* Launches. One that is like a recent one of its thread needs no lookup, and leaves a repeat. */
#pragma once

#include "preload/cuda/contexts.h"
#include "preload/cuda/draws.h"
#include "preload/cuda/handles.h"
#include "preload/cuda/timers.h"

enum { RECENT_LAUNCH_BITS = 5 };

struct recent_launch {
    CUfunction function;
    CUstream stream;
    uint64_t changes;     /* of the handles, when they were looked up */
    uint64_t context_key; /* 0 if the stream has a context of its own */
    struct spool_place place;
    uint32_t symbol;
    struct cuda_stream ids;
};

extern _Thread_local struct recent_launch cuda_recent_launches[1 << RECENT_LAUNCH_BITS]
    __attribute__((tls_model("initial-exec")));

static inline struct recent_launch *cuda_recent_launch(CUfunction function, CUstream stream) {
    return &cuda_recent_launches[((uintptr_t)function ^ (uintptr_t)stream << 7) *
                                     UINT64_C(0x9e3779b97f4a7c15) >>
                                 (64 - RECENT_LAUNCH_BITS)];
}

/* The general cases of the two below. */
void cuda_launch_look_up(struct cuda_call *call);
void cuda_launch_write(struct cuda_call *call, CUresult result, const struct launch_shape *shape);

WARM void cuda_launch_begin(struct cuda_call *call, CUfunction function, CUstream stream) {
    stream = cuda_stream_explicit(call, stream);
    struct recent_launch *recent = cuda_recent_launch(function, stream);
    call->function = function;
    call->stream_handle = stream;
    call->timer = NULL;
    call->recent = recent;
    if (__builtin_expect(recent->function != function || recent->stream != stream ||
                             recent->changes != cuda_handles.changes ||
                             (recent->context_key && recent->context_key != cuda_context_key(NULL)),
                         0))
        cuda_launch_look_up(call);
    else if (config.gpu == GPU_SAMPLED && draws_is_due(recent->symbol))
        cuda_timer_start(call, recent->symbol, recent->ids.context);
}

WARM bool cuda_launch_is_like(const struct record_launch *earlier, struct launch_shape shape) {
    const struct launch_shape *other = &earlier->shape;
    return !((other->grid[0] ^ shape.grid[0]) | (other->grid[1] ^ shape.grid[1]) |
             (other->grid[2] ^ shape.grid[2]) | (other->block[0] ^ shape.block[0]) |
             (other->block[1] ^ shape.block[1]) | (other->block[2] ^ shape.block[2]) |
             (other->shared_bytes ^ shape.shared_bytes));
}

WARM void cuda_launch_done(struct cuda_call *call, CUresult result, struct launch_shape shape) {
    uint64_t ticks = call->base.end_ticks - call->base.start_ticks;
    const struct record_launch *earlier =
        call->recent ? spool_repeatable(call->recent->place) : NULL;
    if (__builtin_expect(earlier && result == CUDA_SUCCESS && !call->timer &&
                             ticks <= REPEAT_TICKS_MAX && !call_needs_detail(&call->base) &&
                             !call_is_due_a_stack() && cuda_launch_is_like(earlier, shape) &&
                             !cuda_stream_is_capturing(call->stream_handle),
                         1)) {
        thread.launches++;
        call->base.written = true;
        spool_write_repeat(call->recent->place, call->base.end_ticks, ticks, thread.correlation);
    } else {
        const struct launch_shape copy = shape;
        cuda_launch_write(call, result, &copy);
    }
}

static inline struct launch_shape cuda_launch_config_shape(const CUlaunchConfig *launch) {
    return (struct launch_shape){
        .grid = {launch->gridDimX, launch->gridDimY, launch->gridDimZ},
        .block = {launch->blockDimX, launch->blockDimY, launch->blockDimZ},
        .shared_bytes = launch->sharedMemBytes,
    };
}
