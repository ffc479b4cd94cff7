// Built with PTX only, so the driver compiles it, or on later runs reads it from its cache.
// The fix runs jit_native, which is this file built for the GPU's own architecture.
#include "gallery.h"

__global__ void wave(float *data) {
    float value = data[threadIdx.x];
#pragma unroll
    for (int i = 0; i < 128; i++)
        value = sinf(value + float(i));
    data[threadIdx.x] = value;
}

int main(int count, char **arguments) {
    if (wants_fix(count, arguments)) {
        std::string native = std::string(arguments[0]) + "_native";
        CHECK(execl(native.c_str(), native.c_str(), nullptr));
    }
    float *data = device_floats(32);
    time_passes([&] { wave<<<1, 32>>>(data); });
}
