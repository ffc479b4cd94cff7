// New input arrives from pinned memory while the last is worked on, by kernels that fill the
// device.
#include "check.h"

#include <algorithm>

constexpr int COUNT = 1 << 20;

__global__ void refine(float *values) {
    int i = blockIdx.x * 256 + threadIdx.x;
    float value = values[i];
    for (int step = 0; step < 20000; step++)
        value = value * 0.5f + 1;
    values[i] = value;
}

__global__ void tally(float *total, const float *values) {
    *total += values[0];
}

int main() {
    float *host[2], *device[2], *total;
    cudaStream_t streams[2];
    CHECK(cudaMalloc(&total, sizeof *total));
    for (int i = 0; i < 2; i++) {
        CHECK(cudaMallocHost(&host[i], COUNT * sizeof(float)));
        CHECK(cudaMalloc(&device[i], COUNT * sizeof(float)));
        CHECK(cudaStreamCreate(&streams[i]));
    }
    for (int pass = 0; pass < 200; pass++) {
        int i = pass % 2;
        CHECK(cudaStreamSynchronize(streams[i]));
        std::fill_n(host[i], COUNT, float(pass));
        CHECK(cudaMemcpyAsync(device[i], host[i], COUNT * sizeof(float), cudaMemcpyHostToDevice,
                              streams[i]));
        refine<<<COUNT / 256, 256, 0, streams[i]>>>(device[i]);
        tally<<<1, 1, 0, streams[i]>>>(total, device[i]);
    }
    CHECK(cudaDeviceSynchronize());
}
