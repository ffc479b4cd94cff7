// What these programs and those in ../steady share: each times a few passes, and takes --fix.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#define CHECK(call) check(int(call), #call)

inline void check(int status, const char *call) {
    if (status != 0) {
        std::fprintf(stderr, "%s failed with %d\n", call, status);
        std::exit(1);
    }
}

inline bool wants_fix(int count, char **arguments) {
    if (count > 2 || (count == 2 && std::strcmp(arguments[1], "--fix") != 0)) {
        std::fprintf(stderr, "usage: %s [--fix]\n", arguments[0]);
        std::exit(2);
    }
    return count == 2;
}

// Starts the device, so that no pass pays for that.
inline float *device_floats(size_t count) {
    float *data;
    CHECK(cudaMalloc(&data, count * sizeof *data));
    CHECK(cudaMemset(data, 0, count * sizeof *data));
    return data;
}

template <typename Pass> void time_passes(Pass pass, int passes = 8) {
    CHECK(cudaDeviceSynchronize());
    for (int number = 1; number <= passes; number++) {
        nvtxRangePushA("pass");
        auto start = std::chrono::steady_clock::now();
        pass();
        CHECK(cudaDeviceSynchronize());
        std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
        nvtxRangePop();
        std::printf("pass %d: %.3f ms\n", number, took.count());
    }
    CHECK(cudaGetLastError());
}
