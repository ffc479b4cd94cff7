// not_cold KIND: loops with no NVTX whose first pass is warm, merely does more, sleeps or spins.
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

__global__ void scale(float *data, int rounds) {
    for (int i = 0; i < rounds; i++)
        data[blockIdx.x * 256 + threadIdx.x] = data[blockIdx.x * 256 + threadIdx.x] * 0.5f + 1;
}

__attribute__((noinline)) static void prepare(std::vector<float> &values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] * 0.25f + float(i % 7);
}

__attribute__((noinline)) static void planted_spin() {
    auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
    while (std::chrono::steady_clock::now() < end) {
    }
}

int main(int count, char **arguments) {
    std::string kind = count > 1 ? arguments[1] : "";
    const int sizes[] = {16, 2, 5, 3, 9, 1, 4, 6, 2, 7};
    std::vector<float> values(16 << 20, 1);
    float *data;
    cudaMalloc(&data, values.size() * sizeof *data);
    cudaMemcpy(data, values.data(), 1 << 20, cudaMemcpyHostToDevice);
    scale<<<1, 256>>>(data, 1);
    cudaDeviceSynchronize();

    for (int pass = 0; pass < 10; pass++) {
        int size = kind == "sizes" ? sizes[pass] : 1;
        prepare(values, size_t(size) << 20);
        cudaMemcpy(data, values.data(), (size_t(size) << 20) * sizeof *data,
                   cudaMemcpyHostToDevice);
        for (int i = 0; i < (kind == "counts" ? sizes[pass] * 10 : 1); i++)
            scale<<<size << 12, 256>>>(data, kind == "data" ? sizes[pass] * 1000 : 1);
        if (pass == 0 && kind == "sleep")
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        if (pass == 0 && kind == "spin")
            planted_spin();
        cudaDeviceSynchronize();
    }
    std::printf("result: %d\n", int(cudaGetLastError()));
}
