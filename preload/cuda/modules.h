/* Code images. A CUmodule belongs to one context; a CUlibrary is loaded into each on first use. */
#pragma once

#include "preload/cuda/call.h"

/* Each takes an image in memory or the path of one. */
void cuda_module_loaded(struct cuda_call *call, CUmodule module, const void *image,
                        const char *path);
void cuda_library_loaded(struct cuda_call *call, CUlibrary library, const void *image,
                         const char *path);

/* Around a call that brings a library into the current context. `module` may be NULL. */
void cuda_library_use_begin(struct cuda_call *call, CUlibrary library);
void cuda_library_used(struct cuda_call *call, CUlibrary library, CUmodule module);

/* Loads a kernel's library into the current context now, to time that apart from what needs it. */
void cuda_library_load_early(struct cuda_call *call, struct cuda_symbol symbol, uint32_t context);

void cuda_unload_begin(struct cuda_call *call, const void *handle);
void cuda_unloaded(struct cuda_call *call);

/* The id for a CUmodule or CUlibrary, or 0. */
uint32_t cuda_module_id(const void *handle);
