// The first launch from a module brings the whole module in, with its data.
// The fix loads it before the loop.
#include "gallery.h"

__device__ float table[4 << 20] = {1};

__global__ void look_up(float *data) {
    data[threadIdx.x] += table[threadIdx.x];
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(32);
    if (fix)
        look_up<<<1, 32>>>(data);
    time_passes([&] { look_up<<<1, 32>>>(data); });
}
