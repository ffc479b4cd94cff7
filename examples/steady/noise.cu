// One kernel reads global memory, and one only writes a constant. Now and then a copy runs beside
// the first, and takes its bandwidth. The fix lets the copy finish.
#include "../gallery/gallery.h"

constexpr int COUNT = 1 << 25;
constexpr int BLOCKS = 1024;
constexpr int THREADS = 256;

__global__ void read_memory(float *sums, const float *values) {
    int thread = blockIdx.x * THREADS + threadIdx.x;
    float sum = 0;
    for (int i = thread; i < COUNT; i += BLOCKS * THREADS)
        sum += values[i];
    sums[thread] = sum;
}

__global__ void write_constant(float *sums) {
    sums[blockIdx.x * THREADS + threadIdx.x] = 1;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *values = device_floats(COUNT);
    float *sums = device_floats(BLOCKS * THREADS);
    float *snapshots = device_floats(COUNT * 4);
    cudaStream_t background;
    CHECK(cudaStreamCreateWithFlags(&background, cudaStreamNonBlocking));

    int pass = 0;
    time_passes(
        [&] {
            write_constant<<<BLOCKS, THREADS>>>(sums);
            // The copy outlasts the kernel, so it goes first: they then meet on a slow host too.
            if (++pass % 16 == 0)
                CHECK(cudaMemcpyAsync(snapshots, snapshots + COUNT * 2, COUNT * 2 * sizeof(float),
                                      cudaMemcpyDeviceToDevice, background));
            if (fix)
                CHECK(cudaStreamSynchronize(background));
            read_memory<<<BLOCKS, THREADS>>>(sums, values);
        },
        400);
}
