/* CUDA's driver, runtime and compilers, as of CUDA 12 and 13. */
#include "collector/frameworks/framework.h"

const struct framework framework_cuda = {
    .activities =
        LIST_OF(struct activity, {"NVRTC", CAUSE_RUNTIME_COMPILE, {.object = "*/libnvrtc*"}},
                {"nvJitLink", CAUSE_RUNTIME_COMPILE, {.object = "*/libnvJitLink*"}},
                {"NVVM", CAUSE_RUNTIME_COMPILE, {.object = "*/libnvvm*"}},
                {"NVRTC", CAUSE_RUNTIME_COMPILE, {"nvrtcCompileProgram"}},
                {"nvJitLink", CAUSE_RUNTIME_COMPILE, {"*nvJitLinkAdd[DF]*"}},
                {"nvJitLink", CAUSE_RUNTIME_COMPILE, {"*nvJitLinkComplete*"}},
                {"NVVM", CAUSE_RUNTIME_COMPILE, {"nvvmCompileProgram"}}),
    /* The static runtime and nvcc's launchers are inside the user's own executable. */
    .runtime = LIST_OF(struct place, {.object = "*/libcuda.so*"}, {.object = "*/libcudart*"},
                       {.object = "*/libcupti*"}, {.object = "*/libnvidia-*"},
                       {.object = "*-packages/cuda/bindings/*"}, {"libcudart_static_*"},
                       {"__cudart*"}, {"cudart::*"}, {"__cuda[A-Z]*"}, {"*__device_stub_*"},
                       {"cudaError cuda*"}, {"__sti____cuda*"}, {.file = "*/cuda_runtime*.h"},
                       {.file = "*/crt/*.h"}, {.file = "*.stub.c"}),
    .libraries =
        LIST_OF(struct place, {.object = "/usr/local/cuda*/*"}, {.object = "/opt/nvidia/*"},
                {.file = "/usr/local/cuda*/*"}, {"thrust::*"}, {"cub::*"}, {"cuda::*"}),
    .compilers = PATTERNS("ptxas*", "nvcc", "cicc", "nvlink", "fatbinary", "cudafe++"),
    .caches = LIST_OF(struct cache, {"CUDA_CACHE_PATH", false, "NVIDIA", "~/.nv/ComputeCache",
                                     .off = SETTINGS({"CUDA_CACHE_DISABLE", PATTERNS("1")})}),
    .keepings = LIST_OF(struct keeping, {"cuda", "what CUDA's driver compiled", "CUDA_CACHE_PATH",
                                         .may_be_read_only = true}),
};
