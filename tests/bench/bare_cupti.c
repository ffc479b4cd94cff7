/* The least that device times from CUPTI can cost: kernel records, counted and thrown away, in
 * buffers that are touched beforehand and reused. Name it in CUDA_INJECTION64_PATH. */
#include "../gpu/programs/check.h"

#include <cupti.h>
#include <stdatomic.h>
#include <string.h>

enum { BUFFERS = 16, BYTES = 512 << 10 };

static _Alignas(8) uint8_t buffers[BUFFERS][BYTES];
static _Atomic unsigned requested;
static _Atomic long records;

static void CUPTIAPI request(uint8_t **buffer, size_t *bytes, size_t *limit) {
    *buffer = buffers[requested++ % BUFFERS];
    *bytes = BYTES;
    *limit = 0;
}

static void CUPTIAPI complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                              size_t valid_bytes) {
    (void)context, (void)stream;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS)
        records++;
    memset(buffer, 0, bytes);
}

static void finish(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("records: %ld\n", (long)records);
}

int InitializeInjection(void) {
    uint8_t zeroed = 1;
    explicit_bzero(buffers, sizeof buffers);
    CHECK(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){1},
                                    &zeroed));
    CHECK(cuptiActivityRegisterCallbacks(request, complete));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    return atexit(finish) == 0;
}
