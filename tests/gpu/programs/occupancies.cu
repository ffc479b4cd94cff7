// Launches kernels that each limit binds, and prints what the runtime says of every launch:
// registers, static shared and local bytes, and blocks on a multiprocessor.
#include "check.h"

#include <initializer_list>

template <int LIVE, int SHARED, int LOCAL> __global__ void kernel(float *data, int steps) {
    __shared__ float tile[SHARED];
    float live[LIVE];
    float local[LOCAL];
#pragma unroll
    for (int i = 0; i < LIVE; i++)
        live[i] = data[threadIdx.x + i];
    for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int i = 0; i < LIVE; i++)
            live[i] += live[(i + 1) % LIVE] * tile[step % SHARED] + local[step % LOCAL];
        tile[threadIdx.x % SHARED] = local[(step + threadIdx.x) % LOCAL] = live[0];
    }
#pragma unroll
    for (int i = 0; i < LIVE; i++)
        data[threadIdx.x + i] = live[i];
}

int main() {
    float *data;
    CHECK(cudaMalloc(&data, 1 << 20));
    for (auto each :
         {kernel<2, 1, 1>, kernel<30, 1000, 1>, kernel<70, 3, 64>, kernel<150, 5000, 1>})
        for (int threads : {1, 32, 48, 96, 256, 320})
            for (int shared_bytes : {0, 6000, 20000}) {
                cudaFuncAttributes about;
                int blocks;
                each<<<1, threads, shared_bytes>>>(data, 1);
                CHECK(cudaDeviceSynchronize());
                CHECK(cudaFuncGetAttributes(&about, each));
                CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, each, threads,
                                                                    shared_bytes));
                printf("%d %zu %zu %d\n", about.numRegs, about.sharedSizeBytes,
                       about.localSizeBytes, blocks);
            }
}
