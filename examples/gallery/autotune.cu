// The first pass times every block size, and keeps the best. The fix uses a stored choice.
#include "gallery.h"

constexpr int COUNT = 64 << 20;

__global__ void scale(float *data) {
    data[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

static int choose_block(float *data) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    int best = 0;
    float best_ms = 0;
    for (int block = 32; block <= 1024; block *= 2) {
        CHECK(cudaEventRecord(start));
        for (int trial = 0; trial < 10; trial++)
            scale<<<COUNT / block, block>>>(data);
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        float ms;
        CHECK(cudaEventElapsedTime(&ms, start, end));
        if (!best || ms < best_ms)
            best = block, best_ms = ms;
    }
    return best;
}

int main(int count, char **arguments) {
    int block = wants_fix(count, arguments) ? 256 : 0;
    float *data = device_floats(COUNT);
    scale<<<1, 1>>>(data);
    time_passes([&] {
        if (!block)
            block = choose_block(data);
        scale<<<COUNT / block, block>>>(data);
    });
}
