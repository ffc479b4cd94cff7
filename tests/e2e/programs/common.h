/* What the test programs share. They link to the stand-in driver directly. */
#pragma once

#include "tests/gpu/programs/check.h"

#include <cuda.h>
#include <stdint.h>

/* A fat binary's header, which says that 48 more bytes follow. */
static const uint32_t image[16] = {0xba55ed50, 0x00100001, 48};

static CUcontext context;
static CUkernel kernel;

static inline void start(void) {
    CUlibrary library;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "_Z9transposePfPKf"));
}

static inline __attribute__((always_inline)) void launch(unsigned grid, CUstream stream) {
    CHECK(cuLaunchKernel((CUfunction)kernel, grid, 2, 1, 32, 8, 1, 0, stream, NULL, NULL));
}
