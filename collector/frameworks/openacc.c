/* The OpenACC and OpenMP runtimes of GCC, LLVM and NVIDIA's HPC compilers. GCC's frames are from
 * traces of GCC 12's programs. NVIDIA's names and its option are from public accounts of its SDK,
 * 23.9 to 26.3, which has not been run. */
#include "collector/frameworks/framework.h"

/* libgomp and libnvomp are left out: they also run host threads, which may call CUDA themselves. */
#define IN_GCC_PLUGIN PLACES({.object = "*/libgomp-plugin-nvptx*"})
// clang-format off
#define NVIDIA_OPENACC \
    {.object = "*/libacchost*"}, {.object = "*/libaccdev*"}, {.object = "*/libacccuda*"}, \
    {"__pgi_uacc_*"}
#define NVIDIA_OFFLOAD NVIDIA_OPENACC, {.object = "*/libcudadevice*"}, {.object = "*/libcudafor*"}
// clang-format on

#define BUILD_FOR_THE_GPU "Compile and link with -gpu=cc{sm}[, or {cache_fix}]."
#define USE_GANGS                                                                                  \
    "Spread the loop over gangs too: use `parallel loop gang vector`, and `collapse` for a short " \
    "outer loop. In a `kernels` region, mark it `loop independent`."
#define USE_TEAMS                                                                                  \
    "Spread the loop over teams too: use `target teams distribute parallel for` (`parallel do` "   \
    "in Fortran), and `collapse` for a short outer loop."

const struct framework framework_openacc = {
    .runtime =
        PLACES({.object = "*/libgomp*"}, {"GOACC_*"}, {"GOMP_*"}, NVIDIA_OFFLOAD,
               {.object = "*/libnvomp*"}, {.object = "*/libomp*"}, {.object = "*/libnvhpc*"}),
    .remedies = LIST_OF(
        struct remedy,
        {CAUSE_JIT_COMPILE, NULL, IN_GCC_PLUGIN, "GCC offloads code only as PTX, so {cache_fix}."},
        {CAUSE_JIT_CACHE_LOAD, NULL, IN_GCC_PLUGIN, "GCC offloads code only as PTX.",
         .has_no_cure = true},
        {CAUSE_JIT_COMPILE, NULL, PLACES(NVIDIA_OFFLOAD), BUILD_FOR_THE_GPU},
        {CAUSE_JIT_CACHE_LOAD, NULL, PLACES(NVIDIA_OFFLOAD), BUILD_FOR_THE_GPU}),
    .repeat_remedies = LIST_OF(
        struct remedy,
        {CAUSE_ALLOCATOR_CHURN, NULL, IN_GCC_PLUGIN,
         "GCC's runtime allocates for each region's arguments, and for data that is not on the "
         "device. Keep the data there with a data region, and use fewer and larger regions."}),
    .warm_remedies = LIST_OF(struct warm_remedy,
                             {RULE_SMALL_GRID, "nvkernel_*_F[0-9]*L[0-9]*", .fix = USE_TEAMS},
                             {RULE_SMALL_GRID, "__omp_offloading_*", .fix = USE_TEAMS},
                             {RULE_SMALL_GRID, NULL, PLACES({"GOMP_target*"}), USE_TEAMS},
                             {RULE_SMALL_GRID, NULL, PLACES({"GOACC_parallel*"}), USE_GANGS},
                             {RULE_SMALL_GRID, "*_[0-9]*_gpu*", PLACES(NVIDIA_OPENACC), USE_GANGS}),
};
