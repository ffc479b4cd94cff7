// Two kernels should run side by side, but loading the second's module waits for the first to end.
// The fix loads it before the loop.
#include "gallery.h"

void launch_long_kernel(cudaStream_t stream, long long ns); // in a module of its own

#ifdef SECOND_MODULE
__global__ void background(long long ns) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

void launch_long_kernel(cudaStream_t stream, long long ns) {
    background<<<1, 1, 0, stream>>>(ns);
}
#else
__global__ void foreground(float *data) {
    *data += 1;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(1);
    cudaStream_t slow, urgent;
    CHECK(cudaStreamCreateWithFlags(&slow, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&urgent, cudaStreamNonBlocking));
    launch_long_kernel(slow, 0);
    if (fix)
        foreground<<<1, 1, 0, urgent>>>(data);
    time_passes([&] {
        launch_long_kernel(slow, 50'000'000);
        foreground<<<1, 1, 0, urgent>>>(data);
        CHECK(cudaStreamSynchronize(urgent));
        usleep(50'000); // the host's own work, which the long kernel should overlap
    });
}
#endif
