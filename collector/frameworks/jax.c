/* JAX and its compiler, XLA, which others use too. Checked against the source of JAX 0.10.2.
 * The names of XLA's frames and kernels are from a trace. */
#include "collector/frameworks/framework.h"

#define JAX_CACHE "JAX_COMPILATION_CACHE_DIR"
#define USE_JAX_CACHE                                                                              \
    "Set " JAX_CACHE " and JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0" OR_WARM_UP
#define IN_JAX                                                                                     \
    PLACES({.file = "*/jax/_src/*"}, {.object = "*/jaxlib/*"}, {.object = "*/jax_plugins/*"})

const struct framework framework_jax = {
    .activities =
        LIST_OF(struct activity,
                {"XLA", CAUSE_RUNTIME_COMPILE, {"backend_compile*", "*/jax/_src/compiler.py"}},
                {"XLA", CAUSE_RUNTIME_COMPILE, {"xla::*Compiler::*", .object = "*/*xla*"}}),
    .tuners = LIST_OF(struct named_place, {"XLA", {"xla::*Autotune*"}}),
    /* With these its tuner holds a stream back, and checks each candidate's result. */
    .service_kernels = PATTERNS("*stream_executor::*DelayKernel*", "*stream_executor::*Redzone*",
                                "*stream_executor::*RepeatBuffer*", "*::xla_*_comparison*"),
    .remedies =
        LIST_OF(struct remedy, {CAUSE_RUNTIME_COMPILE, "XLA", IN_JAX, USE_JAX_CACHE, JAX_CACHE},
                {CAUSE_AUTOTUNE, "XLA", IN_JAX, USE_JAX_CACHE, JAX_CACHE},
                {CAUSE_AUTOTUNE, "XLA",
                 .fix = "Add --xla_gpu_per_fusion_autotune_cache_dir=FOLDER to XLA_FLAGS, "
                        "and keep that folder between runs."}),
    .stall_remedies = LIST_OF(
        struct remedy, {CAUSE_RUNTIME_COMPILE, "XLA",
                        .fix = "Add this case to the warm-up, or pad inputs to shapes that it has. "
                               "In JAX, JAX_EXPLAIN_CACHE_MISSES=1 says what was new."}),
    .repeat_remedies = LIST_OF(
        struct remedy, {CAUSE_RUNTIME_COMPILE, "XLA", IN_JAX,
                        "Call jax.jit once, before the loop, and not on a new lambda or partial in "
                        "each pass. JAX_EXPLAIN_CACHE_MISSES=1 says what was new."}),
    .caches = LIST_OF(struct cache, {JAX_CACHE, .only_if_set = true,
                                     .off = SETTINGS({"JAX_ENABLE_COMPILATION_CACHE",
                                                      PATTERNS("0", "[FfNn]*", "[Oo][Ff][Ff]")})}),
    /* By default JAX has XLA keep its tuning in that folder too, and then the folder's path is a
     * part of every key. */
    .keepings =
        LIST_OF(struct keeping, {"xla", "what XLA compiled for JAX", JAX_CACHE,
                                 ASSIGNMENTS({"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0"},
                                             {"JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none"}),
                                 .is_off_by_default = true}),
    .shortcuts =
        LIST_OF(struct shortcut,
                {"xla-untuned", "has XLA take its first choice of kernel, with no trials",
                 CAUSE_AUTOTUNE, "XLA", ASSIGNMENTS({"XLA_FLAGS", "--xla_gpu_autotune_level=0"})}),
};
