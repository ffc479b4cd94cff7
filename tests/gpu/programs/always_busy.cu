// Keeps the GPU busy with 50 ms kernels for three seconds, never idle, and then kills itself. With
// an argument, it launches at full speed until a signal handler calls exit.
#include "check.h"

#include <signal.h>
#include <unistd.h>

__global__ void spin(unsigned long long ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

int main(int count, char **) {
    cudaEvent_t done[2];
    for (auto &event : done)
        CHECK(cudaEventCreate(&event));
    if (count > 1) {
        signal(SIGALRM, [](int) { exit(0); });
        spin<<<1, 1>>>(0);
        ualarm(50000, 0);
        for (;;)
            spin<<<1, 1>>>(0);
    }
    for (int i = 0; i < 61; i++) {
        spin<<<1, 1>>>(50000000);
        CHECK(cudaEventRecord(done[i % 2]));
        CHECK(cudaEventSynchronize(done[(i + 1) % 2]));
    }
    raise(SIGKILL);
}
