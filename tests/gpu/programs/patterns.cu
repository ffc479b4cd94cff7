// Kernels whose times follow a planted pattern, and one whose times follow none.
#include "check.h"

#include <unistd.h>

__device__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

#define SPINNER(name)                                                                              \
    __global__ void name(long long cycles) {                                                       \
        spin(cycles);                                                                              \
    }
SPINNER(even)
SPINNER(two_modes)
SPINNER(drift)
SPINNER(after_idle)

int main() {
    for (int pass = 0; pass < 200; pass++) {
        bool idles = pass % 20 == 10;
        if (idles) {
            CHECK(cudaDeviceSynchronize());
            usleep(5000);
        }
        after_idle<<<256, 256>>>(idles ? 80000 : 50000);
        even<<<256, 256>>>(50000);
        two_modes<<<256, 256>>>(rand() % 3 ? 50000 : 90000);
        drift<<<256, 256>>>(50000 + pass * 50);
    }
    CHECK(cudaDeviceSynchronize());
}
