/* What is done at the first OpenCL call, and in a forked child. */
#include "preload/core/lookup.h"
#include "preload/opencl/call.h"
#include "preload/opencl/copies.h"
#include "preload/opencl/events.h"

#include <dlfcn.h>
#include <stdlib.h>

struct opencl opencl;
struct handle_map opencl_handles = HANDLE_MAP_INIT;

/* A program may be linked straight to an implementation, with no loader. */
static void attach(void) {
    void *library = lookup_loaded("libOpenCL");
    bool is_whole = true;
#define X(member, name)                                                                            \
    opencl.member = lookup_symbol(library ? library : RTLD_NEXT, #name);                           \
    is_whole = is_whole && opencl.member;
    OPENCL_FUNCTIONS(X)
#undef X
    opencl.is_whole = is_whole;

    for (const char *const *name = (const char *const[]){"POCL_CACHE_DIR", "POCL_KERNEL_CACHE",
                                                         "CUDA_CACHE_DISABLE", NULL};
         *name; name++)
        if (getenv(*name))
            spool_fact("%s=%s", *name, getenv(*name));
    if (config.gpu == GPU_OFF)
        api_note_timing(TIMING_BY_EVENTS, TIMING_OFF, "ACCSPY_GPU is off");
    else if (!is_whole)
        api_note_timing(TIMING_BY_EVENTS, TIMING_UNAVAILABLE,
                        "the OpenCL library lacks a function");
    else
        api_note_timing(TIMING_BY_EVENTS, config.gpu == GPU_SAMPLED ? TIMING_SAMPLED : TIMING_FULL,
                        "%s", "");
}

static void forget(void) {
    atomic_store(&opencl_api.attached, ONCE_NEW);
    handle_map_reset(&opencl_handles);
    opencl_events_forget();
    opencl_shared_reset();
}

struct api opencl_api = {attach, forget};
