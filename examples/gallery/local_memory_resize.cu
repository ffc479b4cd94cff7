// A kernel with a large local array makes the driver grow every thread's stack.
// The fix sets the stack size before the loop.
#include "gallery.h"

constexpr int LOCALS = 8192;

__global__ void shuffle(float *data, int used) {
    float locals[LOCALS];
    for (int i = 0; i < used; i++)
        locals[i] = data[i];
    data[0] = locals[int(data[1]) % used];
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(LOCALS);
    cudaFuncAttributes loaded;
    CHECK(cudaFuncGetAttributes(&loaded, shuffle));
    size_t before, after, total;
    CHECK(cudaMemGetInfo(&before, &total));
    if (fix)
        CHECK(cudaDeviceSetLimit(cudaLimitStackSize, LOCALS * sizeof(float)));
    time_passes([&] { shuffle<<<1, 1>>>(data, 4); });
    CHECK(cudaMemGetInfo(&after, &total));
    std::printf("device memory taken: %zu bytes\n", before - after);
}
