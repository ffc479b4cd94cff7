// Times a matrix transpose five times. The device is started first, and still the first is slow.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int SIDE = 4096;
constexpr int TILE = 32;
constexpr int ROWS = 8;

__global__ void transpose(float *out, const float *in) {
    __shared__ float tile[TILE][TILE + 1];
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        tile[row][threadIdx.x] =
            in[(blockIdx.y * TILE + row) * SIDE + blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        out[(blockIdx.x * TILE + row) * SIDE + blockIdx.y * TILE + threadIdx.x] =
            tile[threadIdx.x][row];
}

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

int main(int count, char **arguments) {
    int passes = count > 1 ? std::atoi(arguments[1]) : 5;
    std::vector<float> matrix(size_t(SIDE) * SIDE);
    std::vector<float> result(matrix.size());
    for (size_t i = 0; i < matrix.size(); i++)
        matrix[i] = float(i % 9973);

    size_t bytes = matrix.size() * sizeof(float);
    float *in, *out;
    check(cudaMalloc(&in, bytes));
    check(cudaMalloc(&out, bytes));
    check(cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());

    for (int pass = 1; pass <= passes; pass++) {
        auto start = std::chrono::steady_clock::now();
        transpose<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, ROWS)>>>(out, in);
        check(cudaDeviceSynchronize());
        std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
        std::printf("pass %d: %.0f us\n", pass, took.count());
    }

    check(cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost));
    size_t wrong = 0;
    for (size_t i = 0; i < matrix.size(); i++)
        wrong += result[i % SIDE * SIDE + i / SIDE] != matrix[i];
    std::printf("result: %zu wrong\n", wrong);
    return wrong != 0;
}
