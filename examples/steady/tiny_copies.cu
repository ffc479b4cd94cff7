// A table goes to the device row by row. The fix sends it whole.
#include "../gallery/gallery.h"

#include <algorithm>

constexpr int ROWS = 512;
constexpr int COLUMNS = 64;
constexpr int COUNT = 1 << 24;

__global__ void look_up(float *out, const float *table) {
    int i = blockIdx.x * 256 + threadIdx.x;
    out[i] = table[i % (ROWS * COLUMNS)];
}

int main(int count, char **arguments) {
    int rows_at_once = wants_fix(count, arguments) ? ROWS : 1;
    float *out = device_floats(COUNT);
    float *table = device_floats(ROWS * COLUMNS);
    float *rows;
    CHECK(cudaMallocHost(&rows, ROWS * COLUMNS * sizeof(float)));
    float pass = 0;
    time_passes([&] {
        std::fill_n(rows, ROWS * COLUMNS, ++pass);
        for (int row = 0; row < ROWS; row += rows_at_once)
            CHECK(cudaMemcpy(table + row * COLUMNS, rows + row * COLUMNS,
                             rows_at_once * COLUMNS * sizeof(float), cudaMemcpyHostToDevice));
        look_up<<<COUNT / 256, 256>>>(out, table);
    });
}
