// Without its last write nothing depends on the loop, and the compiler removes all of it.
#include "../gallery/gallery.h"

constexpr int COUNT = 1 << 18;

template <bool KEEPS_RESULT> __global__ void iterate(float *values) {
    int i = blockIdx.x * 256 + threadIdx.x;
    float value = values[i];
    for (int step = 0; step < 10000; step++)
        value = value * value * 0.25f + 0.5f;
    if (KEEPS_RESULT)
        values[i] = value;
}

int main(int count, char **arguments) {
    auto kernel = wants_fix(count, arguments) ? iterate<true> : iterate<false>;
    float *values = device_floats(COUNT);
    time_passes([&] { kernel<<<COUNT / 256, 256>>>(values); });
}
