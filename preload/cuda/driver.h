/* The driver functions that the shim calls for itself. The shim never links to the driver. */
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#define DRIVER_LIBRARY "libcuda.so"

/* member, name, symbol suffix, version. One that this driver lacks stays NULL. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(array_descriptor, cuArray3DGetDescriptor, "_v2", 3020)                                       \
    X(context_current, cuCtxGetCurrent, "", 4000)                                                  \
    X(context_device, cuCtxGetDevice, "", 2000)                                                    \
    X(context_id, cuCtxGetId, "", 12000)                                                           \
    X(context_limit, cuCtxGetLimit, "", 3010)                                                      \
    X(device_attribute, cuDeviceGetAttribute, "", 2000)                                            \
    X(device_name, cuDeviceGetName, "", 2000)                                                      \
    X(event_create, cuEventCreate, "", 2000)                                                       \
    X(event_query, cuEventQuery, "", 2000)                                                         \
    X(event_record, cuEventRecord, "", 2000)                                                       \
    X(event_time, cuEventElapsedTime, "", 2000)                                                    \
    X(swap_capture_mode, cuThreadExchangeStreamCaptureMode, "", 10010)                             \
    X(version, cuDriverGetVersion, "", 2020)                                                       \
    X(function_attribute, cuFuncGetAttribute, "", 2020)                                            \
    X(function_is_loaded, cuFuncIsLoaded, "", 12040)                                               \
    X(function_load, cuFuncLoad, "", 12040)                                                        \
    X(function_module, cuFuncGetModule, "", 11000)                                                 \
    X(function_name, cuFuncGetName, "", 12030)                                                     \
    X(kernel_attribute, cuKernelGetAttribute, "", 12000)                                           \
    X(kernel_function, cuKernelGetFunction, "", 12000)                                             \
    X(kernel_library, cuKernelGetLibrary, "", 12050)                                               \
    X(kernel_name, cuKernelGetName, "", 12030)                                                     \
    X(library_kernel_count, cuLibraryGetKernelCount, "", 12040)                                    \
    X(library_module, cuLibraryGetModule, "", 12000)                                               \
    X(loading_mode, cuModuleGetLoadingMode, "", 11070)                                             \
    X(module_function_count, cuModuleGetFunctionCount, "", 12040)                                  \
    X(pointer_attributes, cuPointerGetAttributes, "", 7000)                                        \
    X(primary_state, cuDevicePrimaryCtxGetState, "", 7000)                                         \
    X(stream_context, cuStreamGetCtx, "", 9020)                                                    \
    X(stream_is_capturing, cuStreamIsCapturing, "", 10000)

struct driver {
#define X(member, name, suffix, version) PFN_##name##_v##version member;
    DRIVER_FUNCTIONS(X)
#undef X
};

extern struct driver driver;

/* Calls one of them, and says whether it was there and succeeded. */
#define DRIVER_OK(member, ...) (driver.member && driver.member(__VA_ARGS__) == CUDA_SUCCESS)

/* Finds them in the driver that the program has loaded. */
void driver_bind(void);
