/* Loads and launches a kernel twice, with pauses between the driver calls: once inside what looks
 * like the static CUDA runtime, and once in the user's own code. */
#include "tests/e2e/programs/common.h"

#include <unistd.h>

static inline __attribute__((always_inline)) void load_and_launch(const char *name) {
    CUlibrary library;
    CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    usleep(20000);
    CHECK(cuLibraryGetKernel(&kernel, library, name));
    usleep(20000);
    launch(1, NULL);
}

static __attribute__((noinline)) void cudaLaunchKernel(void) {
    load_and_launch("by_the_runtime");
}

int main(void) {
    start();
    cudaLaunchKernel();
    load_and_launch("by_the_user");
    return 0;
}
