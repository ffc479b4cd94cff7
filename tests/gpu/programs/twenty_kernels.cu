// usage: twenty_kernels [SLOW]. They take 5 us to 1 ms on a Hopper GPU, and every other one is
// bound by memory. The one numbered SLOW, from 0, stays on for 10% longer.
#include "check.h"

#include <cmath>
#include <utility>

constexpr int KERNELS = 20;
constexpr int PASSES = 30;
constexpr int BLOCKS = 528;
constexpr int THREADS = 256;
constexpr size_t WORDS = 1 << 26;

// Only to size the work: what a launch and a step of each kind take.
constexpr double EMPTY_US = 1.3;
constexpr double STEP_US[] = {0.0082, 0.148};
constexpr long long EMPTY_CYCLES = 1800;

template <int NUMBER> __global__ void work(float *sums, const float *words, int steps, int slow) {
    long long start = clock64();
    size_t thread = blockIdx.x * THREADS + threadIdx.x;
    float sum = thread;
#pragma unroll 4
    for (int step = 0; step < steps; step++)
        sum = NUMBER % 2 ? sum + words[(thread + size_t(step) * BLOCKS * THREADS) % WORDS]
                         : sum * 0.999f + 1;
    sums[thread] = sum;
    __syncthreads();
    if (NUMBER == slow && threadIdx.x == 0)
        for (long long end = clock64(); clock64() - end < (end - start + EMPTY_CYCLES) / 10;) {
        }
}

static int steps_for(int number) {
    double us = 5 * std::pow(200.0, number / (KERNELS - 1.0));
    return int(std::ceil((us - EMPTY_US) / STEP_US[number % 2]));
}

template <int... NUMBERS>
static void pass(float *sums, float *words, int slow, std::integer_sequence<int, NUMBERS...>) {
    ((work<NUMBERS><<<BLOCKS, THREADS>>>(sums, words, steps_for(NUMBERS), slow)), ...);
    CHECK(cudaDeviceSynchronize());
}

int main(int count, char **arguments) {
    float *sums, *words;
    CHECK(cudaMalloc(&sums, BLOCKS * THREADS * sizeof *sums));
    CHECK(cudaMalloc(&words, WORDS * sizeof *words));
    CHECK(cudaMemset(words, 1, WORDS * sizeof *words));
    for (int i = 0; i < PASSES; i++)
        pass(sums, words, count > 1 ? atoi(arguments[1]) : -1,
             std::make_integer_sequence<int, KERNELS>());
}
