/* Contexts and streams, whose handles are reused, under ids that are not. */
#pragma once

#include "preload/cuda/call.h"

struct cuda_context {
    uint32_t id;
    int32_t device;
};

/* The calling thread's context. Its id is 0 if there is none. */
struct cuda_context cuda_context_current(struct cuda_call *call);

static inline CUstream cuda_stream_explicit(const struct cuda_call *call, CUstream stream) {
    return stream ? stream : call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* A stream that the driver will accept or has accepted. Its id is 0 if it has no context. */
struct cuda_stream cuda_stream_find(struct cuda_call *call, CUstream stream);

/* After a successful call that queued work: finds its stream, and returns false if the work went
 * into a graph being captured and so did not run. */
bool cuda_work_submitted(struct cuda_call *call, CUstream stream);

void cuda_context_created(struct cuda_call *call, CUcontext context, CUdevice device);

/* Before a handle is freed, as another thread may get it at once, or when it is given out anew. */
void cuda_context_forget(CUcontext context);
void cuda_stream_forget(CUstream stream);

void cuda_primary_retain_begin(struct cuda_call *call, CUdevice device);
void cuda_primary_retained(struct cuda_call *call, CUcontext context, CUdevice device);
void cuda_primary_released(CUdevice device);
void cuda_primary_reset(CUdevice device);
