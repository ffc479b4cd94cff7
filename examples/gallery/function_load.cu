// Warming up with another kernel loads the module, but each kernel is still loaded at its own
// first launch. The fix warms up the kernels that the loop uses.
#include "gallery.h"

template <int SEED> __global__ void churn(float *data, int skip) {
    if (skip)
        return;
    float value = data[threadIdx.x];
#pragma unroll
    for (int i = 0; i < 16384; i++)
        value = value * value + float(i + SEED);
    data[threadIdx.x] = value;
}

__global__ void other() {
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(32);
    auto pass = [&] {
        churn<1><<<1, 32>>>(data, 1);
        churn<2><<<1, 32>>>(data, 1);
        churn<3><<<1, 32>>>(data, 1);
        churn<4><<<1, 32>>>(data, 1);
    };
    other<<<1, 1>>>();
    if (fix)
        pass();
    time_passes(pass);
}
