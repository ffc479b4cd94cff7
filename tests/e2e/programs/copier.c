/* Makes every kind of copy and fill, and prints what the trace should say of each. */
#include "tests/e2e/programs/common.h"

#define COPY(call, expected)                                                                       \
    do {                                                                                           \
        CHECK(call);                                                                               \
        puts(expected);                                                                            \
    } while (0)

static char pageable[1];
static void *pinned;
static CUdeviceptr device;
static CUdeviceptr peer;
static CUdeviceptr managed;
static CUarray array;

static void copy_lines(CUstream s) {
    COPY(cuMemcpy(device, (CUdeviceptr)pageable, 1), "h2d pageable 1");
    COPY(cuMemcpyAsync((CUdeviceptr)pinned, device, 2, s), "d2h pinned 2");
    COPY(cuMemcpy((CUdeviceptr)pinned, (CUdeviceptr)pageable, 3), "h2h pageable 3");
    COPY(cuMemcpy(device, managed, 4), "d2d managed 4");
    COPY(cuMemcpy(peer, device, 5), "p2p None 5");
    COPY(cuMemcpyPeer(peer, NULL, device, NULL, 6), "p2p None 6");
    COPY(cuMemcpyPeerAsync(device, NULL, device, NULL, 7, s), "d2d None 7");
    COPY(cuMemcpyHtoD(device, pageable, 8), "h2d pageable 8");
    COPY(cuMemcpyHtoDAsync(device, (void *)managed, 9, s), "h2d managed 9");
    COPY(cuMemcpyDtoH(pinned, device, 10), "d2h pinned 10");
    COPY(cuMemcpyDtoHAsync(pageable, managed, 11, s), "d2h pageable 11");
    COPY(cuMemcpyDtoD(device, device, 12), "d2d None 12");
    COPY(cuMemcpyDtoDAsync(device, (CUdeviceptr)pinned, 13, s), "h2d pinned 13");
    COPY(cuMemcpyDtoA(array, 99, device, 14), "d2d None 14");
    COPY(cuMemcpyAtoD(device, array, 99, 15), "d2d None 15");
    COPY(cuMemcpyHtoA(array, 99, pageable, 16), "h2d pageable 16");
    COPY(cuMemcpyHtoAAsync(array, 99, pinned, 17, s), "h2d pinned 17");
    COPY(cuMemcpyAtoH(pageable, array, 99, 18), "d2h pageable 18");
    COPY(cuMemcpyAtoHAsync(pinned, array, 99, 19, s), "d2h pinned 19");
    COPY(cuMemcpyAtoA(array, 99, array, 99, 20), "d2d None 20");
    COPY(cuMemcpyHtoD(device, pinned, 5000000000), "h2d pinned 5000000000");
}

static void copy_boxes(CUstream s) {
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = pageable,
                           .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                           .WidthInBytes = 10,
                           .Height = 3};
    COPY(cuMemcpy2D(&plane), "h2d pageable 30");
    COPY(cuMemcpy2DUnaligned(&plane), "h2d pageable 30");
    COPY(cuMemcpy2DAsync(&plane, s), "h2d pageable 30");
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = device,
                         .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                         .dstDevice = (CUdeviceptr)pinned,
                         .WidthInBytes = 10,
                         .Height = 3,
                         .Depth = 2};
    COPY(cuMemcpy3D(&box), "d2h pinned 60");
    COPY(cuMemcpy3DAsync(&box, s), "d2h pinned 60");
    CUDA_MEMCPY3D_PEER across = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .srcDevice = device,
                                 .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                 .dstDevice = peer,
                                 .WidthInBytes = 10,
                                 .Height = 3,
                                 .Depth = 3};
    COPY(cuMemcpy3DPeer(&across), "p2p None 90");
    COPY(cuMemcpy3DPeerAsync(&across, s), "p2p None 90");
    CUDA_MEMCPY3D_BATCH_OP elements = {
        .src.type = CU_MEMCPY_OPERAND_TYPE_ARRAY,
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = device},
        .extent = {5, 3, 1},
    };
    COPY(cuMemcpy3DBatchAsync(1, &elements, 0, s), "d2d None 120");
}

static void fill(CUstream s) {
    COPY(cuMemsetD8(device, 1, 100), "fill None 100");
    COPY(cuMemsetD16(managed, 1, 100), "fill managed 200");
    COPY(cuMemsetD32((CUdeviceptr)pinned, 1, 100), "fill pinned 400");
    COPY(cuMemsetD8Async(device, 1, 101, s), "fill None 101");
    COPY(cuMemsetD16Async(device, 1, 101, s), "fill None 202");
    COPY(cuMemsetD32Async(device, 1, 101, s), "fill None 404");
    COPY(cuMemsetD2D8(device, 512, 1, 10, 3), "fill None 30");
    COPY(cuMemsetD2D16(device, 512, 1, 10, 3), "fill None 60");
    COPY(cuMemsetD2D32(device, 512, 1, 10, 3), "fill None 120");
    COPY(cuMemsetD2D8Async(device, 512, 1, 10, 5, s), "fill None 50");
    COPY(cuMemsetD2D16Async(device, 512, 1, 10, 5, s), "fill None 100");
    COPY(cuMemsetD2D32Async(device, 512, 1, 10, 5, s), "fill None 200");
}

int main(void) {
    CUcontext other;
    CHECK(cuCtxCreate(&other, NULL, 0, 1));
    CHECK(cuMemAlloc(&peer, 1));
    start();
    CUstream stream;
    CHECK(cuStreamCreate(&stream, 0));
    CHECK(cuMemAlloc(&device, 1));
    CHECK(cuMemAllocHost(&pinned, 1));
    CHECK(cuMemAllocManaged(&managed, 1, 0));
    copy_lines(stream);
    copy_boxes(stream);
    fill(stream);
    return 0;
}
