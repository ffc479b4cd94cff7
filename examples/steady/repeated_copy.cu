// Weights that never change go to the device in every pass. The fix sends them once.
#include "../gallery/gallery.h"

#include <algorithm>

constexpr int COUNT = 1 << 24;

__global__ void weigh(float *values, const float *weights) {
    int i = blockIdx.x * 256 + threadIdx.x;
    values[i] *= weights[i];
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *values = device_floats(COUNT);
    float *weights = device_floats(COUNT);
    float *host_weights;
    CHECK(cudaMallocHost(&host_weights, COUNT * sizeof(float)));
    std::fill_n(host_weights, COUNT, 0.5f);
    auto send = [&] {
        CHECK(cudaMemcpy(weights, host_weights, COUNT * sizeof(float), cudaMemcpyHostToDevice));
    };
    if (fix)
        send();
    time_passes([&] {
        if (!fix)
            send();
        weigh<<<COUNT / 256, 256>>>(values, weights);
    });
}
