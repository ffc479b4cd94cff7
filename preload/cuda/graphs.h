/* Making a graph, and its first replays. */
#pragma once

#include "preload/cuda/call.h"

void cuda_graph_made(struct cuda_call *call, CUgraphExec graph);
void cuda_graph_replayed(struct cuda_call *call, CUgraphExec graph, CUstream stream);
