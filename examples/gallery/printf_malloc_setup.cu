// A kernel that can call printf needs the driver's support for it, even if it never prints.
// The fix launches a version without the printf.
#include "gallery.h"

template <bool CHECKED> __global__ void increment(float *data) {
    if (CHECKED && *data < 0)
        printf("negative: %f\n", *data);
    *data += 1;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(1);
    increment<false><<<1, 1>>>(data);
    auto kernel = fix ? increment<false> : increment<true>;
    time_passes([&] { kernel<<<1, 1>>>(data); });
}
