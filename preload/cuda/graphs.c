#include "preload/cuda/graphs.h"

#include "preload/cuda/contexts.h"
#include "preload/cuda/handles.h"

enum { REPLAYS_TIMED = 2 };

static _Atomic uint64_t last_graph;

void cuda_graph_made(struct cuda_call *call, CUgraphExec graph) {
    cuda_add_phase(call, PHASE_GRAPH_SETUP, 0, 0);
    uint64_t id = atomic_fetch_add(&last_graph, 1) + 1;
    handle_set(HANDLE_GRAPH, (uintptr_t)graph, 0, id * 4 + REPLAYS_TIMED, (struct handle_owner){0});
}

void cuda_graph_replayed(struct cuda_call *call, CUgraphExec graph, CUstream stream) {
    uint64_t value =
        cuda_work_submitted(call, stream) ? handle_get(HANDLE_GRAPH, (uintptr_t)graph, 0) : 0;
    if (!value)
        return;
    bool first = value % 4 == REPLAYS_TIMED;
    call_add_phase(&call->base, first ? PHASE_FIRST_REPLAY : PHASE_SECOND_REPLAY)->amount =
        value / 4;
    handle_set(HANDLE_GRAPH, (uintptr_t)graph, 0, first ? value - 1 : 0, (struct handle_owner){0});
}
