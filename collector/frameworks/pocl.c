/* PoCL, which runs OpenCL on the processor. Tried with 3.1. */
#include "collector/frameworks/framework.h"

const struct framework framework_pocl = {
    .caches = LIST_OF(struct cache,
                      {"POCL_CACHE_DIR", false, "Portable", "~/.cache/pocl", .binaries_cost = true,
                       .off = SETTINGS({"POCL_KERNEL_CACHE", PATTERNS("0")})}),
    .keepings = LIST_OF(struct keeping, {"pocl", "PoCL's kernels", "POCL_CACHE_DIR",
                                         .yields_to = PATTERNS("XDG_CACHE_HOME")}),
};
