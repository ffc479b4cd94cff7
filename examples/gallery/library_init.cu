// cuBLAS sets itself up in its first calls. The fix makes those before the loop.
#include "gallery.h"

#include <cublas_v2.h>

constexpr int SIDE = 512;

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *in = device_floats(SIDE * SIDE);
    float *out = device_floats(SIDE * SIDE);
    cublasHandle_t handle = nullptr;
    auto pass = [&] {
        const float one = 1;
        if (!handle)
            CHECK(cublasCreate(&handle));
        CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, in, SIDE, in,
                          SIDE, &one, out, SIDE));
    };
    if (fix)
        pass();
    time_passes(pass);
}
