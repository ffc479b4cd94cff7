/* Launches in general. Those that are like a recent one take the short way in recent.h. */
#pragma once

#include "preload/cuda/call.h"

void cuda_launch_begin(struct cuda_call *call, CUfunction function, CUstream stream);
void cuda_launch_done(struct cuda_call *call, CUresult result, struct launch_shape shape);

static inline struct launch_shape cuda_launch_config_shape(const CUlaunchConfig *launch) {
    return (struct launch_shape){
        .grid = {launch->gridDimX, launch->gridDimY, launch->gridDimZ},
        .block = {launch->blockDimX, launch->blockDimY, launch->blockDimZ},
        .shared_bytes = launch->sharedMemBytes,
    };
}
