/* Triton 3. Checked against its source. */
#include "collector/frameworks/framework.h"

#define TRITON_CACHE "TRITON_CACHE_DIR"

const struct framework framework_triton = {
    .activities =
        LIST_OF(struct activity,
                {"Triton", CAUSE_RUNTIME_COMPILE, {.file = "*/triton/compiler/code_generator.py"}},
                {"Triton", CAUSE_RUNTIME_COMPILE, {"*make_*", "*/triton/backends/*/compiler.py"}},
                {"Triton", CAUSE_RUNTIME_COMPILE, {"_build", "*/triton/runtime/build.py"}}),
    .tuners = LIST_OF(struct named_place, {"Triton", {"*_bench", "*/triton/runtime/autotuner.py"}}),
    .libraries = PLACES({.object = "*/__triton_launcher*"}, {.object = "*/cuda_utils*.so"}),
    .remedies = LIST_OF(
        struct remedy,
        {CAUSE_RUNTIME_COMPILE, "Triton",
         .fix = "Keep " TRITON_CACHE " (by default ~/.triton/cache) between runs" OR_WARM_UP,
         .cache = TRITON_CACHE},
        {CAUSE_AUTOTUNE, "Triton",
         .fix = "Set TRITON_CACHE_AUTOTUNING=1 and keep " TRITON_CACHE
                " between runs, or give the kernel one config."}),
    .stall_remedies = LIST_OF(struct remedy,
                              {CAUSE_RUNTIME_COMPILE, "Triton",
                               .fix = "Triton compiles again for each value of a tl.constexpr, so "
                                      "pass a value that varies as an ordinary argument, named in "
                                      "do_not_specialize. Or add this case to the warm-up."},
                              {CAUSE_AUTOTUNE, "Triton",
                               .fix = "Triton tunes again for each value of the autotuner's key, "
                                      "so keep a value that varies out of it, or round that to a "
                                      "few. TRITON_PRINT_AUTOTUNING=1 shows each key."}),
    .warm_remedies = LIST_OF(struct warm_remedy,
                             {RULE_LOW_OCCUPANCY, NULL, PLACES({.file = "*/triton/runtime/jit.py"}),
                              "If it waits on memory, let more warps run: use smaller blocks, "
                              "fewer num_stages or more num_warps, or set maxnreg."}),
    .caches = LIST_OF(struct cache,
                      {TRITON_CACHE, .off = SETTINGS({"TRITON_ALWAYS_COMPILE",
                                                      PATTERNS("1", "[TtYy]*", "[Oo][Nn]")})}),
    .keepings =
        LIST_OF(struct keeping, {"triton", "Triton's kernels", TRITON_CACHE,
                                 .yields_to = PATTERNS("TRITON_HOME", "TORCHINDUCTOR_CACHE_DIR"),
                                 .indexes = "__grp__*.json"}),
    .shortcuts = LIST_OF(struct shortcut,
                         {"triton-tuned", "has Triton reuse the configs that its tuner chose",
                          CAUSE_AUTOTUNE, "Triton", ASSIGNMENTS({"TRITON_CACHE_AUTOTUNING", "1"})}),
};
