#include "preload/early/calls.h"

#include "preload/early/aside.h"
#include "preload/early/notes.h"
#include "preload/early/recipe.h"
#include "preload/early/say.h"
#include "preload/early/worker.h"

#include <stdatomic.h>

static void end_stage(enum stage stage, CUresult result, CUdevice device) {
    struct aside aside = aside_begin();
    notes_end_stage(stage, result, device);
    aside_end(aside);
}

CUresult calls_init(PFN_cuInit_v2000 real, unsigned flags) {
    struct aside aside = aside_begin();
    if (worker_spoiled_child())
        say_and_stop("it was forked after the plan had started CUDA early, and so can't use CUDA");
    worker_note_arrival(STAGE_DRIVER);
    bool is_first = notes_begin_stage(STAGE_DRIVER);
    aside_end(aside);
    CUresult result = real(flags);
    if (is_first)
        end_stage(STAGE_DRIVER, result, 0);
    return result;
}

/* The worker's context is a help only if it is the one that the program takes first. */
CUresult calls_retain(PFN_cuDevicePrimaryCtxRetain_v7000 real, CUcontext *context,
                      CUdevice device) {
    static _Atomic bool has_retained;
    struct aside aside = aside_begin();
    if (!atomic_exchange(&has_retained, true) && device != recipe.ordinal)
        worker_stand_down("took another device");
    worker_note_arrival(STAGE_CONTEXT);
    bool is_first = notes_begin_stage(STAGE_CONTEXT);
    aside_end(aside);
    CUresult result = real(context, device);
    if (is_first)
        end_stage(STAGE_CONTEXT, result, device);
    return result;
}

void calls_before_own_context(const char *reason) {
    struct aside aside = aside_begin();
    worker_stand_down(reason);
    worker_note_arrival(STAGE_CONTEXT);
    notes_forbid(STAGE_CONTEXT, "it sets its context up in a way of its own");
    aside_end(aside);
}

static bool begin_load(void) {
    worker_note_arrival(STAGE_CODE);
    worker_note_arrival(STAGE_CONTEXT);
    return notes_begin_stage(STAGE_CODE);
}

void calls_before_other_load(void) {
    struct aside aside = aside_begin();
    if (begin_load())
        notes_end_stage(STAGE_CODE, CUDA_SUCCESS, 0);
    aside_end(aside);
}

CUresult calls_load(PFN_cuLibraryLoadData_v12000 real, CUlibrary *library, const void *image,
                    struct options options) {
    struct aside aside = aside_begin();
    bool is_first = begin_load();
    CUlibrary loaded = library ? worker_hand_over(image, options) : NULL;
    aside_end(aside);
    if (loaded) {
        *library = loaded;
        return CUDA_SUCCESS;
    }
    CUresult result = real(library, image, options.jit, options.jit_values, options.jit_count,
                           options.library, options.library_values, options.library_count);
    aside = aside_begin();
    if (is_first)
        notes_end_stage(STAGE_CODE, result, 0);
    if (result == CUDA_SUCCESS && library)
        notes_add_module(*library, image, options);
    aside_end(aside);
    return result;
}

CUresult calls_find_kernel(PFN_cuLibraryGetKernel_v12000 real, CUkernel *kernel, CUlibrary library,
                           const char *name) {
    CUresult result = real(kernel, library, name);
    if (result == CUDA_SUCCESS)
        notes_add_kernel(library, *kernel, name);
    return result;
}
