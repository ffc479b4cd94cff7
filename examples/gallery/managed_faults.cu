// Managed memory that the host filled moves to the device, fault by fault, in the first kernel.
// The fix prefetches it before the loop.
#include "gallery.h"

constexpr size_t COUNT = 16 << 20;

__global__ void increment(float *data) {
    data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    increment<<<1, 1>>>(device_floats(1));
    float *data;
    CHECK(cudaMallocManaged(&data, COUNT * sizeof *data));
    std::memset(data, 0, COUNT * sizeof *data);
    if (fix)
        CHECK(cudaMemPrefetchAsync(data, COUNT * sizeof *data, {cudaMemLocationTypeDevice, 0}, 0));
    time_passes([&] { increment<<<COUNT / 256, 256>>>(data); });
}
