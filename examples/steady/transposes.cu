// usage: transposes [copy|naive|tiled|padded]. Times each, or the one named, with CUDA events.
#include "../gallery/gallery.h"

#include <algorithm>
#include <vector>

constexpr int SIDE = 4096;
constexpr int TILE = 32;
constexpr int ROWS = 8;
constexpr int PASSES = 50;

#define EACH_ROW for (int row = threadIdx.y; row < TILE; row += ROWS)

// The place of a row's element in the tile at (x, y).
__device__ int at(int x, int y, int row) {
    return (y * TILE + row) * SIDE + x * TILE + threadIdx.x;
}

__global__ void copy(float *out, const float *in) {
    EACH_ROW out[at(blockIdx.x, blockIdx.y, row)] = in[at(blockIdx.x, blockIdx.y, row)];
}

__global__ void naive(float *out, const float *in) {
    EACH_ROW out[(blockIdx.x * TILE + threadIdx.x) * SIDE + blockIdx.y * TILE + row] =
        in[at(blockIdx.x, blockIdx.y, row)];
}

template <int PADDING> __device__ void through_tile(float *out, const float *in) {
    __shared__ float tile[TILE][TILE + PADDING];
    EACH_ROW tile[row][threadIdx.x] = in[at(blockIdx.x, blockIdx.y, row)];
    __syncthreads();
    EACH_ROW out[at(blockIdx.y, blockIdx.x, row)] = tile[threadIdx.x][row];
}

__global__ void tiled(float *out, const float *in) {
    through_tile<0>(out, in);
}

__global__ void padded(float *out, const float *in) {
    through_tile<1>(out, in);
}

int main(int count, char **arguments) {
    float *in = device_floats(SIDE * SIDE);
    float *out = device_floats(SIDE * SIDE);
    std::vector<cudaEvent_t> events(PASSES + 1);
    for (cudaEvent_t &event : events)
        CHECK(cudaEventCreate(&event));

    using Kernel = std::pair<std::string, void (*)(float *, const float *)>;
    for (auto [name, kernel] :
         {Kernel{"copy", copy}, {"naive", naive}, {"tiled", tiled}, {"padded", padded}}) {
        if (count > 1 && name != arguments[1])
            continue;
        for (cudaEvent_t event : events) {
            kernel<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, ROWS)>>>(out, in);
            CHECK(cudaEventRecord(event));
        }
        CHECK(cudaDeviceSynchronize());
        std::vector<float> ms(PASSES);
        for (int pass = 0; pass < PASSES; pass++)
            CHECK(cudaEventElapsedTime(&ms[pass], events[pass], events[pass + 1]));
        std::sort(ms.begin(), ms.end());
        std::printf("%s: %.1f us\n", name.c_str(), ms[PASSES / 2] * 1000);
    }
}
