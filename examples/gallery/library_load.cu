// A large library is opened when it is first needed. The fix opens it before the loop.
#include "gallery.h"

#include <dlfcn.h>

__global__ void increment(float *data) {
    *data += 1;
}

static void *open_library() {
    std::string name = "libcublasLt.so." + std::to_string(CUDART_VERSION / 1000);
    void *library = dlopen(name.c_str(), RTLD_NOW);
    CHECK(!library);
    return dlsym(library, "cublasLtGetVersion");
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(1);
    auto pass = [&] {
        static void *function = open_library();
        CHECK(!function);
        increment<<<1, 1>>>(data);
    };
    increment<<<1, 1>>>(data);
    if (fix)
        pass();
    time_passes(pass);
}
