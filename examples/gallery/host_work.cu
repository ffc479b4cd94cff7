// A table is worked out on the host when it is first needed. The fix does that before the loop.
#include "gallery.h"

__global__ void add(float *data, float amount) {
    *data += amount;
}

__attribute__((noinline)) static float work_out_constant() {
    volatile double sum = 0;
    for (int i = 1; i < 20'000'000; i++)
        sum = sum + 1.0 / i;
    return float(sum);
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(1);
    add<<<1, 1>>>(data, 0);
    float constant = fix ? work_out_constant() : 0;
    time_passes([&] {
        if (constant == 0)
            constant = work_out_constant();
        add<<<1, 1>>>(data, constant);
    });
}
