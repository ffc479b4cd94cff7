// A kernel is compiled with NVRTC when it is first needed. The fix compiles it before the loop.
#include "gallery.h"

#include <nvrtc.h>
#include <vector>

static cudaKernel_t compile() {
    const char *source = "extern \"C\" __global__ void wave(float *data) { *data = sinf(*data); }";
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    std::string target = "-arch=sm_" + std::to_string(device.major * 10 + device.minor);
    const char *options[] = {target.c_str()};

    nvrtcProgram program;
    size_t bytes;
    CHECK(nvrtcCreateProgram(&program, source, "wave.cu", 0, nullptr, nullptr));
    CHECK(nvrtcCompileProgram(program, 1, options));
    CHECK(nvrtcGetCUBINSize(program, &bytes));
    static std::vector<char> cubin(bytes);
    CHECK(nvrtcGetCUBIN(program, cubin.data()));

    cudaLibrary_t library;
    cudaKernel_t kernel;
    CHECK(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    CHECK(cudaLibraryGetKernel(&kernel, library, "wave"));
    return kernel;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(1);
    auto pass = [&] {
        static cudaKernel_t kernel = compile();
        void *parameters[] = {&data};
        CHECK(cudaLaunchKernel(kernel, 1, 1, parameters));
    };
    if (fix)
        pass();
    time_passes(pass);
}
