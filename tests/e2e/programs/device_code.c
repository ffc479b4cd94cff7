/* A library with device code in it, as nvcc leaves that. Each BUILD has another build id. */
#include "tests/gpu/programs/check.h"

#include <cuda.h>
#include <stdint.h>
#include <stdlib.h>

const uint32_t fatbin[16] = {0xba55ed50, 0x00100001, 48, [15] = BUILD};
uint32_t patchable[16] = {0xba55ed50, 0x00100001, 48};

struct {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
} wrapper = {0x466243b1, 1, fatbin};

int start_by_linking(void) {
    return (int)cuInit(0);
}

__attribute__((constructor)) static void construct(void) {
    if (getenv("START_IN_CONSTRUCTOR"))
        CHECK(cuInit(0));
}
