// Captures three kernels, a fill and a copy over two streams, and replays them 200 times.
#include "check.h"

constexpr int COUNT = 1 << 22;

__global__ void add_one(int *data) {
    data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void add_arrays(int *to, const int *from) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] += from[i];
}

int main() {
    int *sum, *step, *first;
    cudaStream_t stream, side;
    cudaEvent_t forked, joined;
    CHECK(cudaMalloc(&sum, COUNT * sizeof(int)));
    CHECK(cudaMalloc(&step, COUNT * sizeof(int)));
    CHECK(cudaMallocHost(&first, sizeof(int)));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamCreate(&side));
    CHECK(cudaEventCreate(&forked));
    CHECK(cudaEventCreate(&joined));
    CHECK(cudaMemset(sum, 0, COUNT * sizeof(int)));

    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(step, 0, COUNT * sizeof(int), stream));
    CHECK(cudaEventRecord(forked, stream));
    CHECK(cudaStreamWaitEvent(side, forked));
    add_one<<<COUNT / 256, 256, 0, side>>>(step);
    CHECK(cudaEventRecord(joined, side));
    CHECK(cudaStreamWaitEvent(stream, joined));
    add_one<<<COUNT / 256, 256, 0, stream>>>(step);
    add_arrays<<<COUNT / 256, 256, 0, stream>>>(sum, step);
    CHECK(cudaMemcpyAsync(first, sum, sizeof(int), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));

    cudaGraphExec_t replay;
    CHECK(cudaGraphInstantiate(&replay, graph));
    for (int i = 0; i < 200; i++)
        CHECK(cudaGraphLaunch(replay, stream));
    add_one<<<1, 32, 0, stream>>>(step);
    CHECK(cudaStreamSynchronize(stream));
    printf("result: %d\n", *first);
}
