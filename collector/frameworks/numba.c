/* Numba, and numba-cuda, which has a compiler of its own. Checked against the source of
 * numba-cuda 0.30.4, and not tried on a GPU. */
#include "collector/frameworks/framework.h"

#define CODEGEN "*/numba/cuda/codegen.py"

const struct framework framework_numba = {
    .activities = LIST_OF(struct activity,
                          {"Numba", CAUSE_RUNTIME_COMPILE, {.file = "*/numba/core/compiler.py"}},
                          {"Numba", CAUSE_RUNTIME_COMPILE, {.file = "*/numba/cuda/compiler.py"}},
                          {"Numba", CAUSE_RUNTIME_COMPILE, {"*get_asm_str*", CODEGEN}},
                          {"Numba", CAUSE_RUNTIME_COMPILE, {"*get_ltoir", CODEGEN}},
                          {"Numba", CAUSE_RUNTIME_COMPILE, {"*get_cubin", CODEGEN}}),
    .front_ends = LIST_OF(struct named_place, {"Numba", {.file = CODEGEN}},
                          {"Numba", {.file = "*/numba/cuda/compiler.py"}}),
    .remedies = LIST_OF(struct remedy, {CAUSE_RUNTIME_COMPILE, "Numba",
                                        .fix = "Pass cache=True to the jit decorator" OR_WARM_UP}),
    .stall_remedies =
        LIST_OF(struct remedy, {CAUSE_RUNTIME_COMPILE, "Numba",
                                .fix = "Numba compiles again for each function that is decorated, "
                                       "and each new type of argument. Make the kernel once, "
                                       "before the loop, and give it what varies as arguments."}),
    .warm_remedies =
        LIST_OF(struct warm_remedy,
                {RULE_LOW_OCCUPANCY, NULL, PLACES({.file = "*/numba/cuda/dispatcher.py"}),
                 "If it waits on memory, let more warps run: pass max_registers to cuda.jit, or "
                 "use less shared memory for a block."}),
    .caches = LIST_OF(struct cache, {"NUMBA_CACHE_DIR"}),
    .keepings = LIST_OF(struct keeping,
                        {"numba", "what Numba compiled with cache=True", "NUMBA_CACHE_DIR"}),
};
