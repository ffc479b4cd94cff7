/* What is done around the few driver calls that are wrapped. No launch or copy is among them. */
#pragma once

#include "preload/early/options.h"

CUresult calls_init(PFN_cuInit_v2000 real, unsigned flags);
CUresult calls_retain(PFN_cuDevicePrimaryCtxRetain_v7000 real, CUcontext *context, CUdevice device);
CUresult calls_load(PFN_cuLibraryLoadData_v12000 real, CUlibrary *library, const void *image,
                    struct options options);
CUresult calls_find_kernel(PFN_cuLibraryGetKernel_v12000 real, CUkernel *kernel, CUlibrary library,
                           const char *name);

/* Before a call that must find the primary context as the program itself has left it, or that makes
 * another context. `reason` says what the program does. */
void calls_before_own_context(const char *reason);

/* Before any other load of code. */
void calls_before_other_load(void);
