/* The growth of the stack that the device keeps for every thread that could run on it. */
#pragma once

#include "preload/cuda/call.h"

/* Notes its size, ahead of a call that may grow it. */
void cuda_stack_note(struct cuda_call *call);

/* If it has grown since, notes that the call's time was spent on that. */
bool cuda_stack_grew(struct cuda_call *call, enum phase_kind kind, struct cuda_symbol symbol);
