// usage: lengths [wait]. Kernels of about 20 us, 200 us and 1 ms, queued or each waited for.
#include "check.h"

#include <initializer_list>

template <int STEPS> __global__ void work(float *sums) {
    float sum = threadIdx.x;
    for (int step = 0; step < STEPS; step++)
        sum = sum * 0.999f + 1;
    sums[blockIdx.x * 256 + threadIdx.x] = sum;
}

int main(int count, char **) {
    float *sums;
    CHECK(cudaMalloc(&sums, 528 * 256 * sizeof *sums));
    for (int pass = 0; pass < 200; pass++)
        for (auto kernel : {work<4000>, work<48000>, work<240000>}) {
            kernel<<<528, 256>>>(sums);
            if (count > 1)
                CHECK(cudaDeviceSynchronize());
        }
    CHECK(cudaDeviceSynchronize());
}
