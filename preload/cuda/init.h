/* The first driver call, and cuInit. */
#pragma once

#include "preload/cuda/call.h"

void cuda_init_begin(struct cuda_call *call);
void cuda_init_done(struct cuda_call *call);
