/* Links to the driver directly, and uses each kind of load, launch and copy. Every copy has a size
 * of its own, by which the test knows it. */
#include "check.h"

#include <cuda.h>
#include <string.h>

#define KERNEL(name, amount)                                                                       \
    ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry " name "(.param .u64 p) {\n"   \
    ".reg .u64 a;\nld.param.u64 a, [p];\nred.add.u32 [a], " #amount ";\nret;\n}\n"

enum { BYTES = 1 << 20 };

static CUdeviceptr device;
static CUstream stream;

static void launch(CUfunction function) {
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&device}, NULL));
}

static void run_kernels(void) {
    CUmodule module;
    CUfunction function;
    const char *const images[][2] = {{"first", KERNEL("first", 1)},
                                     {"second", KERNEL("second", 10)}};
    for (int i = 0; i < 2; i++) { /* the second is likely to get the first one's handles */
        CHECK(cuModuleLoadData(&module, images[i][1]));
        CHECK(cuModuleGetFunction(&function, module, images[i][0]));
        launch(function);
        launch(function);
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuModuleUnload(module));
    }

    CUlinkState link;
    void *cubin;
    size_t cubin_bytes;
    char linked[] = KERNEL("linked", 100);
    CHECK(cuLinkCreate(0, NULL, NULL, &link));
    CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, linked, sizeof linked, "linked", 0, NULL, NULL));
    CHECK(cuLinkComplete(link, &cubin, &cubin_bytes));
    CHECK(cuModuleLoadData(&module, cubin));
    CHECK(cuLinkDestroy(link));
    CHECK(cuModuleGetFunction(&function, module, "linked"));
    CHECK(cuLaunchCooperativeKernel(function, 2, 1, 1, 3, 1, 1, 0, stream, (void *[]){&device}));
    printf("result: cubin of %zu bytes\n", cubin_bytes);

    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadData(&library, KERNEL("listed", 1000), NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryEnumerateKernels(&kernel, 1, library));
    CUlaunchConfig config = {1, 2, 1, 1, 1, 2, .sharedMemBytes = 64, .hStream = stream};
    CHECK(cuLaunchKernelEx(&config, (CUfunction)kernel, (void *[]){&device}, NULL));

    int refused =
        cuLaunchKernel(function, 1, 1, 1, 4096, 1, 1, 0, stream, (void *[]){&device}, NULL);
    printf("result: refused with %d\n", refused);
    CHECK(cuStreamSynchronize(stream));
}

static void run_copies(void) {
    static char pageable[BYTES];
    void *pinned;
    CUdeviceptr managed;
    CUdeviceptr spare = device + BYTES / 2;
    CHECK(cuMemAllocHost(&pinned, BYTES));
    CHECK(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));

    CHECK(cuMemcpyHtoD(spare, pageable, 101));
    CHECK(cuMemcpyHtoDAsync(spare, pinned, 102, stream));
    CHECK(cuMemcpy((CUdeviceptr)pinned, spare, 103));
    CHECK(cuMemcpyDtoD(spare, device, 104));
    CHECK(cuMemcpy(spare, managed, 105));
    CHECK(cuMemcpyAsync((CUdeviceptr)pageable, (CUdeviceptr)pinned, 106, stream));
    CHECK(cuMemsetD16(spare, 0, 54));
    CHECK(cuMemsetD2D32Async(spare, 512, 0, 10, 3, stream));
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = spare,
                           .srcPitch = 512,
                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                           .dstHost = pageable,
                           .dstPitch = 64,
                           .WidthInBytes = 13,
                           .Height = 10};
    CHECK(cuMemcpy2D(&plane));

    CUarray array;
    CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){256, 1, CU_AD_FORMAT_FLOAT, 1}));
    CHECK(cuMemcpyHtoA(array, 0, pageable, 140));
    CUDA_MEMCPY3D_BATCH_OP box = {
        .src = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array.array = array},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = spare},
        .extent = {40, 1, 1},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
    };
    CHECK(cuMemcpy3DBatchAsync(1, &box, 0, stream));

    CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUdeviceptr host = (CUdeviceptr)pinned;
    CHECK(cuMemcpyBatchAsync((CUdeviceptr[]){spare, spare + 4096, host + 8192},
                             (CUdeviceptr[]){host, host + 4096, spare + 8192},
                             (size_t[]){201, 202, 203}, 3, &in_order, (size_t[]){0}, 1, stream));
    CHECK(cuStreamSynchronize(stream));
}

int main(void) {
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuCtxCreate(&context, NULL, 0, 0));
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CHECK(cuMemAlloc(&device, BYTES));
    CHECK(cuMemsetD32(device, 0, 2));
    run_kernels();
    run_copies();

    unsigned sum;
    CHECK(cuMemcpyDtoH(&sum, device, sizeof sum));
    printf("result: %u\n", sum);
    CHECK(cuCtxDestroy(context));
    return 0;
}
