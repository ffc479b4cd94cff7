#include "preload/cuda/launches.h"

#include "preload/cuda/contexts.h"
#include "preload/cuda/functions.h"
#include "preload/cuda/local_memory.h"
#include "preload/cuda/timers.h"

/* A CUkernel runs in its stream's context, which need not be the current one. */
void cuda_launch_begin(struct cuda_call *call, CUfunction function, CUstream stream) {
    call->function = function;
    call->stream_handle = stream;
    call->state = 0;
    call->stack_bytes = 0;
    call->timer = NULL;
    call->symbol = cuda_symbol_find(call, function);
    if (!call->symbol.known)
        return;
    call->stream = cuda_stream_find(call, stream);
    call->state = cuda_symbol_state(call->symbol, call->stream.context);
    if (!call->state)
        cuda_function_load_early(call, function, call->symbol, call->stream.context);
    if (!(call->state & SYMBOL_LAUNCHED))
        cuda_stack_note(call);
    if (config.gpu == GPU_SAMPLED)
        cuda_timer_start(call);
}

static void note_first_launch(struct cuda_call *call) {
    if (!cuda_stack_grew(call, PHASE_STACK_GROWTH, call->symbol))
        cuda_add_phase(call, PHASE_FIRST_LAUNCH, call->symbol.id, call->symbol.module);
    cuda_symbol_advance(call->symbol, call->stream.context, SYMBOL_LOADED | SYMBOL_LAUNCHED);
}

void cuda_launch_done(struct cuda_call *call, CUresult result, struct launch_shape shape) {
    bool will_run = result == CUDA_SUCCESS && cuda_work_submitted(call, call->stream_handle);
    if (call->timer)
        thread.correlation = cuda_timer_stop(call, result);
    if (result == CUDA_SUCCESS) {
        if (will_run && !call->symbol.known)
            call->symbol = cuda_symbol_discover(call, call->function, call->stream.context);
        if (!(call->state & SYMBOL_LAUNCHED))
            cuda_symbol_describe(call, call->function, call->stream.context);
        if (!will_run)
            return;
        if (!(call->state & SYMBOL_LAUNCHED))
            note_first_launch(call);
        call_count_launch(&call->base);
    }
    struct record_launch record = {
        .op.head = {.type = RECORD_LAUNCH,
                    .flags = call->base.phase_count ? LAUNCH_COLD : 0,
                    .id = call->symbol.id},
        .op.correlation = result == CUDA_SUCCESS ? thread.correlation : 0,
        .op.stream = call->stream.id,
        .shape = shape,
        .result = (int32_t)result,
    };
    call_write(&call->base, &record.op, sizeof record);
    if (call->timer && record.op.correlation)
        cuda_timer_release(call);
}
