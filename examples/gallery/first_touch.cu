// The first copy into new host memory takes a page fault for every page.
// The fix writes to the buffer before the loop.
#include "gallery.h"

constexpr size_t COUNT = 16 << 20;

__global__ void increment(float *data) {
    *data += 1;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(COUNT);
    void *result = std::malloc(COUNT * sizeof *data);
    increment<<<1, 1>>>(data);
    if (fix)
        std::memset(result, 1, COUNT * sizeof *data);
    time_passes([&] {
        increment<<<1, 1>>>(data);
        CHECK(cudaMemcpy(result, data, COUNT * sizeof *data, cudaMemcpyDeviceToHost));
    });
    std::free(result);
}
