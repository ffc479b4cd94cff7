/* ACCSPY_GPU=sampled: device times for a few launches of each kernel, from a pair of events. */
#pragma once

#include "preload/cuda/call.h"

/* Just before a launch that has been drawn, and just after it. The second returns the correlation
 * that the launch's sample will have, or 0. */
void cuda_timer_start(struct cuda_call *call);
uint32_t cuda_timer_stop(struct cuda_call *call, CUresult result);

/* Once the launch has its record, as the sample must come later. Only if it got a correlation. */
void cuda_timer_release(struct cuda_call *call);

void cuda_timers_read(struct cuda_call *call);

/* After the program has waited for the device, so that times are likely to be ready. */
static inline void cuda_waited(struct cuda_call *call) {
    if (config.gpu == GPU_SAMPLED)
        cuda_timers_read(call);
}

/* A context's events end with it. With 0, forgets those of every context, as in a forked child. */
void cuda_timers_forget(uint32_t context);
