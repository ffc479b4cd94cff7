// One kernel reads global memory, and one only writes a constant. Now and then a copy runs beside
// the first, and takes its bandwidth. The fix lets the kernel finish first.
#include "../gallery/gallery.h"

// A copy within the device runs on its processors, so the kernel has to leave it room.
constexpr int COUNT = 1 << 27;
constexpr int BLOCKS = 256;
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
    float *snapshot = device_floats(COUNT);
    cudaStream_t background;
    CHECK(cudaStreamCreateWithFlags(&background, cudaStreamNonBlocking));

    int pass = 0;
    time_passes(
        [&] {
            write_constant<<<BLOCKS, THREADS>>>(sums);
            read_memory<<<BLOCKS, THREADS>>>(sums, values);
            if (++pass % 16 != 0)
                return;
            if (fix)
                CHECK(cudaStreamSynchronize(nullptr));
            CHECK(cudaMemcpyAsync(snapshot, values, COUNT * sizeof(float), cudaMemcpyDeviceToDevice,
                                  background));
        },
        400);
}
