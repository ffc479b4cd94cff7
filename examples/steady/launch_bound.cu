// A launch for each row, and each is over before the next can be made. The fix launches them as
// one.
#include "../gallery/gallery.h"

constexpr int ROWS = 1000;
constexpr int COLUMNS = 1 << 16;
constexpr int THREADS = 256;

__global__ void scale(float *values) {
    values[blockIdx.x * THREADS + threadIdx.x] *= 0.5f;
}

int main(int count, char **arguments) {
    int rows_at_once = wants_fix(count, arguments) ? ROWS : 1;
    float *values = device_floats(ROWS * COLUMNS);
    time_passes([&] {
        for (int row = 0; row < ROWS; row += rows_at_once)
            scale<<<rows_at_once * COLUMNS / THREADS, THREADS>>>(values + row * COLUMNS);
    });
}
