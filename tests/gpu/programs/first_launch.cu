// Prints the time of day before and after each of its launch calls.
#include "check.h"

#include <time.h>

__global__ void scale(float *data) {
    data[threadIdx.x] *= 2;
}

static long long now_ns() {
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main() {
    constexpr int LAUNCHES = 21;
    long long times[LAUNCHES][2] = {{now_ns()}};
    float *data;
    CHECK(cudaMalloc(&data, 256 * sizeof *data));
    for (auto &time : times) {
        time[0] = now_ns();
        scale<<<1, 256>>>(data);
        time[1] = now_ns();
        CHECK(cudaDeviceSynchronize());
    }
    for (auto &time : times)
        printf("%lld %lld\n", time[0], time[1]);
}
