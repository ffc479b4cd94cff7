// Each block asks for far more shared memory than it uses, so few fit on a multiprocessor.
#include "../gallery/gallery.h"

constexpr int COUNT = 1 << 25;
constexpr int THREADS = 128;

__global__ void reverse_blocks(float *out, const float *in) {
    extern __shared__ float tile[];
    int i = blockIdx.x * THREADS + threadIdx.x;
    tile[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = tile[THREADS - 1 - threadIdx.x];
}

int main(int count, char **arguments) {
    size_t shared_bytes = wants_fix(count, arguments) ? THREADS * sizeof(float) : 48 << 10;
    float *in = device_floats(COUNT);
    float *out = device_floats(COUNT);
    time_passes([&] { reverse_blocks<<<COUNT / THREADS, THREADS, shared_bytes>>>(out, in); });
}
