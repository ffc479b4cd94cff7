// Prints the time of day before and after each launch. With an argument, the time is of the launch
// and the wait for it.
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

int main(int count, char **) {
    constexpr int LAUNCHES = 21;
    long long times[LAUNCHES][2] = {{now_ns()}};
    float *data;
    CHECK(cudaMalloc(&data, 256 * sizeof *data));
    CHECK(cudaMemset(data, 0, 256 * sizeof *data));
    CHECK(cudaDeviceSynchronize());
    for (auto &time : times) {
        time[0] = now_ns();
        scale<<<1, 256>>>(data);
        if (count > 1)
            CHECK(cudaDeviceSynchronize());
        time[1] = now_ns();
        CHECK(cudaDeviceSynchronize());
    }
    for (auto &time : times)
        printf("%lld %lld\n", time[0], time[1]);
}
