// A pinned staging buffer is allocated when it is first needed, and then kept.
// The fix allocates it before the loop.
#include "gallery.h"

constexpr size_t BYTES = 64 << 20;

__global__ void increment(float *data) {
    *data += 1;
}

static void *staging_buffer() {
    static void *buffer;
    if (!buffer)
        CHECK(cudaMallocHost(&buffer, BYTES));
    return buffer;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(BYTES / sizeof(float));
    increment<<<1, 1>>>(data);
    if (fix)
        staging_buffer();
    time_passes([&] {
        CHECK(cudaMemcpyAsync(data, staging_buffer(), BYTES, cudaMemcpyHostToDevice));
        increment<<<1, 1>>>(data);
    });
}
