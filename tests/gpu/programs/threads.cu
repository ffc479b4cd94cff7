// Four threads launch one kernel at once. It runs for 20 us times its grid's width, so a device
// time that is joined to the wrong launch shows.
#include "check.h"

#include <thread>
#include <vector>

__device__ unsigned long long device_ns() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void spin() {
    for (auto start = device_ns(); device_ns() - start < gridDim.x * 20000ULL;) {
    }
}

int main() {
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([t] {
            cudaStream_t stream;
            CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            for (int i = 0; i < 500; i++)
                spin<<<1 + (i * 7 + t) % 5, 32, 0, stream>>>();
            CHECK(cudaStreamSynchronize(stream));
        });
    for (auto &thread : threads)
        thread.join();

    CHECK(cudaSetDevice(0));
    CHECK(cudaDeviceReset());
    spin<<<1, 32>>>();
    CHECK(cudaDeviceSynchronize());
    printf("result: done\n");
}
