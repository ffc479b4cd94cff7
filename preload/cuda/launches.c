#include "preload/cuda/launches.h"

#include "preload/cuda/functions.h"
#include "preload/cuda/local_memory.h"

_Thread_local struct recent_launch cuda_recent_launches[1 << RECENT_LAUNCH_BITS];

static void remember(struct cuda_call *call, uint64_t changes) {
    CUstream stream = call->stream_handle;
    bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    call->recent = cuda_recent_launch(call->function, stream);
    *call->recent = (struct recent_launch){call->function,
                                           stream,
                                           changes,
                                           is_default ? cuda_context_key(NULL) : 0,
                                           .symbol = call->symbol.id,
                                           .ids = call->stream};
}

/* A CUkernel runs in its stream's context, which need not be the current one. */
void cuda_launch_look_up(struct cuda_call *call) {
    uint64_t changes = cuda_handles.changes;
    call->recent = NULL;
    call->state = 0;
    call->stack_bytes = 0;
    call->symbol = cuda_symbol_find(call, call->function);
    if (!call->symbol.known)
        return;
    call->stream = cuda_stream_find(call, call->stream_handle);
    call->state = cuda_symbol_state(call->symbol, call->stream.context);
    if (!call->state)
        cuda_function_load_early(call, call->function, call->symbol, call->stream.context);
    if (!(call->state & SYMBOL_LAUNCHED))
        cuda_stack_note(call);
    else if (call->stream.id)
        remember(call, changes);
    if (config.gpu == GPU_SAMPLED && draws_is_due(call->symbol.id))
        cuda_timer_start(call, call->symbol.id, call->stream.context);
}

static void note_first_launch(struct cuda_call *call) {
    if (!cuda_stack_grew(call, PHASE_STACK_GROWTH, call->symbol))
        cuda_add_phase(call, PHASE_FIRST_LAUNCH, call->symbol.id, call->symbol.module);
    cuda_symbol_advance(call->symbol, call->stream.context, SYMBOL_LOADED | SYMBOL_LAUNCHED);
}

static void write_launch(struct cuda_call *call, CUresult result,
                         const struct launch_shape *shape) {
    struct record_launch record = {
        .op.head = {.type = RECORD_LAUNCH,
                    .flags = call->base.phase_count ? LAUNCH_COLD : 0,
                    .id = call->symbol.id},
        .op.correlation = result == CUDA_SUCCESS ? thread.correlation : 0,
        .op.stream = call->stream.id,
        .shape = *shape,
        .result = (int32_t)result,
    };
    if (call->recent && result == CUDA_SUCCESS && !call_needs_detail(&call->base)) {
        call_stamp(&call->base, &record.op);
        call->recent->place = spool_write_launch(&record);
    } else {
        call_write(&call->base, &record.op, sizeof record);
    }
    if (call->timer && record.op.correlation)
        cuda_timer_release(call);
}

void cuda_launch_write(struct cuda_call *call, CUresult result, const struct launch_shape *shape) {
    if (call->recent) {
        call->symbol = (struct cuda_symbol){call->recent->symbol, .known = true};
        call->stream = call->recent->ids;
        call->state = SYMBOL_LAUNCHED;
    }
    bool will_run = result == CUDA_SUCCESS && cuda_work_submitted(call, call->stream_handle);
    if (call->timer)
        thread.correlation = cuda_timer_stop(call, result);
    if (will_run && !call->symbol.known)
        call->symbol = cuda_symbol_discover(call, call->function, call->stream.context);
    if (result == CUDA_SUCCESS && !(call->state & SYMBOL_LAUNCHED))
        cuda_symbol_describe(call, call->function, call->stream.context);
    if (will_run && !(call->state & SYMBOL_LAUNCHED))
        note_first_launch(call);
    if (will_run)
        call_count_launch(&call->base);
    if (will_run || result != CUDA_SUCCESS)
        write_launch(call, result, shape);
}
