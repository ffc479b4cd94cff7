#include "preload/cuda/local_memory.h"

#include "preload/cuda/contexts.h"

static size_t stack_bytes(void) {
    size_t bytes;
    return DRIVER_OK(context_limit, &bytes, CU_LIMIT_STACK_SIZE) ? bytes : 0;
}

void cuda_stack_note(struct cuda_call *call) {
    call_mark_slow(&call->base);
    call->stack_bytes = stack_bytes();
}

/* Asking for the free memory instead could count another thread's or process's allocation. */
static uint64_t resident_threads(CUdevice device) {
    int processors;
    int each;
    bool known = DRIVER_OK(device_attribute, &processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                           device) &&
                 DRIVER_OK(device_attribute, &each,
                           CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
    return known ? (uint64_t)processors * (uint64_t)each : 0;
}

bool cuda_stack_grew(struct cuda_call *call, enum phase_kind kind, struct cuda_symbol symbol) {
    size_t bytes = call->stack_bytes ? stack_bytes() : 0;
    if (bytes <= call->stack_bytes)
        return false;
    struct record_phase *phase = call_add_phase(&call->base, kind);
    phase->symbol = symbol.id;
    phase->module = symbol.module;
    phase->amount = bytes;
    phase->extent =
        (bytes - call->stack_bytes) * resident_threads(cuda_context_current(call).device);
    return true;
}
