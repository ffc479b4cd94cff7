// New input goes to the device in every pass, from ordinary memory. The fix pins that.
#include "../gallery/gallery.h"

#include <vector>

constexpr int COUNT = 1 << 22;

__global__ void square(float *values) {
    int i = blockIdx.x * 256 + threadIdx.x;
    values[i] *= values[i];
}

int main(int count, char **arguments) {
    float *values = device_floats(COUNT);
    std::vector<float> input(COUNT);
    if (wants_fix(count, arguments))
        CHECK(cudaHostRegister(input.data(), COUNT * sizeof(float), 0));
    time_passes([&] {
        for (float &value : input)
            value += 1;
        CHECK(cudaMemcpy(values, input.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice));
        square<<<COUNT / 256, 256>>>(values);
    });
}
