/* CuPy, which compiles with NVRTC or nvcc. Checked against its source. */
#include "collector/frameworks/framework.h"

#define CUPY_CACHE "CUPY_CACHE_DIR"

const struct framework framework_cupy = {
    .front_ends = LIST_OF(struct named_place, {"CuPy", {.file = "*/cupy/cuda/compiler.py"}}),
    .remedies =
        LIST_OF(struct remedy, {CAUSE_RUNTIME_COMPILE, "CuPy",
                                .fix = "Keep " CUPY_CACHE
                                       " (by default ~/.cupy/kernel_cache) between runs" OR_WARM_UP,
                                .cache = CUPY_CACHE}),
    .repeat_remedies = LIST_OF(
        struct remedy, {CAUSE_PLAN_BUILD, "cuFFT", PLACES({.file = "*/cupy/fft/_fft.py"}),
                        "CuPy keeps 16 plans for each thread. Make room for all the sizes with "
                        "cupy.fft.config.get_plan_cache().set_size(-1), and keep the thread."}),
    .caches = LIST_OF(struct cache,
                      {CUPY_CACHE, .off = SETTINGS({"CUPY_CACHE_IN_MEMORY", PATTERNS("1")})}),
    .keepings = LIST_OF(struct keeping, {"cupy", "CuPy's kernels", CUPY_CACHE}),
};
