#include "preload/core/call.h"

#include "preload/core/own_stack.h"
#include "preload/core/stacks.h"

static struct record_phase *add_phase(struct call *call, enum phase_kind kind, uint64_t start_ticks,
                                      uint64_t end_ticks) {
    call_mark_slow(call);
    if (call->phase_count < CALL_PHASES_MAX)
        call->phase_count++;
    struct record_phase *phase = &call->phases[call->phase_count - 1];
    *phase = (struct record_phase){
        .head = {.type = RECORD_PHASE, .words = sizeof *phase / 8, .id = call->id},
        .start_ticks = start_ticks,
        .end_ticks = end_ticks,
        .kind = kind,
    };
    return phase;
}

struct record_phase *call_add_early_phase(struct call *call, enum phase_kind kind,
                                          uint64_t start_ticks) {
    uint64_t end_ticks = clock_now();
    call->hidden_ticks += end_ticks - start_ticks;
    return add_phase(call, kind, start_ticks, end_ticks);
}

struct record_phase *call_add_phase(struct call *call, enum phase_kind kind) {
    return add_phase(call, kind, call->start_ticks, call->end_ticks);
}

struct slow_call {
    struct call *call;
    struct record_op *op;
    size_t bytes;
};

static void write_with_stack(void *argument) {
    const struct slow_call *slow = argument;
    struct call *call = slow->call;
    struct record_op *op = slow->op;
    size_t bytes = slow->bytes;
    struct captured_stack stack;
    stacks_capture(&stack, slow);

    uint64_t now = clock_now();
    op->start_ticks = call->phase_count ? call->phases[0].start_ticks : call->start_ticks;
    op->head.ticks = now;
    op->head.words = (uint16_t)(bytes / 8);
    for (uint32_t i = 0; i < call->phase_count; i++)
        call->phases[i].head.ticks = now;
    uint64_t lead_in_ticks = call->slow_ticks - thread.left_slow_call_ticks;
    call->phases[0].lead_in_ticks = lead_in_ticks <= UINT32_MAX ? (uint32_t)lead_in_ticks : 0;

    uint64_t program_ticks = call->hidden_ticks + call->end_ticks - call->start_ticks;
    size_t phase_bytes = call->phase_count * sizeof *call->phases;
    size_t total = stacks_detail_bytes(&stack) + phase_bytes + bytes;
    unsigned char *to = spool_reserve(total, call->phase_count > 0);
    if (!to)
        return;
    to = stacks_put_detail(to, &stack, now, now - op->start_ticks - program_ticks);
    memcpy(mempcpy(to, call->phases, phase_bytes), op, bytes);
    spool_publish(total);
}

void call_write_slow(struct call *call, struct record_op *op, size_t bytes) {
    call_mark_slow(call);
    if (spool_reserve(bytes, call->phase_count > 0)) /* or the stack would be taken for nothing */
        own_stack_run(write_with_stack, &(struct slow_call){call, op, bytes});
}

void call_write_overhead(const struct call *call) {
    if (call->slow_ticks < call->start_ticks)
        spool_write_overhead(OVERHEAD_CALL, call->slow_ticks,
                             call->start_ticks - call->slow_ticks - call->hidden_ticks);
    thread.left_slow_call_ticks = clock_now();
    spool_write_overhead(OVERHEAD_CALL, call->end_ticks,
                         thread.left_slow_call_ticks - call->end_ticks);
}
