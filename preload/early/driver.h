/* The driver itself, past every wrapper. So a profiler beside us sees only the program's calls. */
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

/* member, name, symbol suffix, version */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(version, cuDriverGetVersion, "", 2020)                                                       \
    X(init, cuInit, "", 2000)                                                                      \
    X(device_name, cuDeviceGetName, "", 2000)                                                      \
    X(retain, cuDevicePrimaryCtxRetain, "", 7000)                                                  \
    X(release, cuDevicePrimaryCtxRelease, "_v2", 11000)                                            \
    X(set_current, cuCtxSetCurrent, "", 4000)                                                      \
    X(swap_capture_mode, cuThreadExchangeStreamCaptureMode, "", 10010)                             \
    X(load, cuLibraryLoadData, "", 12000)                                                          \
    X(find_kernel, cuLibraryGetKernel, "", 12000)                                                  \
    X(load_kernel, cuKernelGetFunction, "", 12000)

extern struct driver {
#define X(member, name, suffix, version) PFN_##name##_v##version member;
    DRIVER_FUNCTIONS(X)
#undef X
} driver;

/* Calls one of them, and says whether it was there and succeeded. */
#define DRIVER_OK(member, ...) (driver.member && driver.member(__VA_ARGS__) == CUDA_SUCCESS)

typedef void *lookup_function(void *library, const char *name);

/* The C library's own dlsym. */
lookup_function *driver_system_lookup(void);

/* The driver's library if the process has it, which then stays loaded, or NULL. */
void *driver_if_loaded(void);

/* Loads the driver if need be, and finds its functions. Returns what a `driver` line says of it,
 * to free, or NULL. */
char *driver_open(void);
void driver_close(void);

/* What a `device` line says, to free, or NULL. */
char *driver_describe_device(CUdevice device);
