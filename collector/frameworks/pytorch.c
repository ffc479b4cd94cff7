/* PyTorch 2, with Dynamo, Inductor, TunableOp and Gloo. Checked against its source. */
#include "collector/frameworks/framework.h"

/* Inductor names what it generates after a hash, wherever its cache is. */
#define TEN "[a-z2-7]?????????"
#define GENERATED "*/[a-z2-7][a-z2-7]/c?" TEN TEN TEN TEN TEN ".py"

#define INDUCTOR_CACHE "TORCHINDUCTOR_CACHE_DIR"
#define KEEP_INDUCTOR_CACHE                                                                        \
    "Keep " INDUCTOR_CACHE " (by default /tmp/torchinductor_USER) between runs" OR_WARM_UP
#define HEURISTICS "*/torch/_inductor/runtime/triton_heuristics.py"
#define COMPILE_FX "*/torch/_inductor/compile_fx.py" /* which also replays CUDA graphs */
#define DATA_LOADER "*/torch/utils/data/dataloader.py"
#define WHY_RECOMPILED                                                                             \
    "Set TORCH_LOGS=recompiles to see which guard failed, and add that case to the warm-up."
#define COMPILE_ONCE                                                                               \
    "Call torch.compile once, before the loop. If you do, set TORCH_LOGS=recompiles to see which " \
    "guard fails."
#define TORCH_CUDA "*/libtorch_cuda*"
#define IN_TORCH PLACES({.object = TORCH_CUDA}, {.file = "*/torch/nn/*"})
#define ATTENTION "cuDNN attention"
#define OTHER_ATTENTION                                                                            \
    "Use attention that needs no plan: call torch.backends.cuda.enable_cudnn_sdp(False), and "     \
    "leave CUDNN_ATTENTION out of any sdpa_kernel()."
#define KEEP_THREADS                                                                               \
    "PyTorch keeps cuDNN's plans for each thread. Run the model on threads that last, and warm "   \
    "each of them up."
#define JITERATOR "PyTorch's jiterator"

const struct framework framework_pytorch = {
    .activities = LIST_OF(
        struct activity, {"Inductor", CAUSE_RUNTIME_COMPILE, {"*compile*", COMPILE_FX}},
        {"Inductor", CAUSE_RUNTIME_COMPILE, {"_recursive_*", COMPILE_FX}},
        {"Dynamo", CAUSE_RUNTIME_COMPILE, {"*compile*", "*/torch/_dynamo/convert_frame.py"}}),
    /* Inductor points Triton's cache into its own, and keeps Triton's kernels with its graphs. Its
     * other files also run a compiled graph, which may call any library. */
    .front_ends =
        LIST_OF(struct named_place, {"Inductor", {.file = HEURISTICS}},
                {"Inductor", {.file = "*/torch/_inductor/runtime/compile_tasks.py"}},
                {"Inductor", {.file = "*/torch/_inductor/async_compile.py"}},
                {"Inductor", {.file = "*/torch/_inductor/codecache.py"}},
                {"Inductor", {"*compile*", COMPILE_FX}}, {"Inductor", {"_recursive_*", COMPILE_FX}},
                {ATTENTION, {"*run_cudnn_SDP_*", .object = TORCH_CUDA}},
                {JITERATOR, {"*at::cuda::jit::jit_pwise_function*"}}),
    .tuners = LIST_OF(struct named_place, {"Inductor", {"*benchmark_all_configs", HEURISTICS}},
                      {"Inductor", {"*coordinate_descent_tuning", HEURISTICS}},
                      {"Inductor", {"*benchmark_choice*", "*/torch/_inductor/select_algorithm.py"}},
                      {"Inductor", {"*should_pad*", "*/torch/_inductor/fx_passes/pad_mm.py"}},
                      {"Inductor", {"*benchmark_gpu", "*/torch/_inductor/runtime/benchmarking.py"}},
                      {"cuDNN", {"*at::native::*try_plans*"}},
                      {"cuDNN", {"*at::native::*get_plans_from_find*"}},
                      {"cuDNN", {"*at::native::*generate_and_filter_plans*"}},
                      {"TunableOp", {"*::TunableOp<*>::FindFastest*"}}),
    /* An operator's name is also in that of the dispatcher's wrapper, which a sample keeps. */
    .operations =
        LIST_OF(struct named_place, {"attention", {"*run_cudnn_SDP_*", .object = TORCH_CUDA}},
                {"attention", {"*_cudnn_attention*", .object = TORCH_CUDA}},
                {"convolution", {"*cudnn_convolution*", .object = TORCH_CUDA}}),
    .pools = LIST_OF(struct named_place, {"DataLoader", {"*_get_iterator", DATA_LOADER}},
                     {"DataLoader", {"*_shutdown_workers", DATA_LOADER}}),
    .feeds = LIST_OF(struct named_place, {"DataLoader", {"*_get_data", DATA_LOADER}}),
    .savers = LIST_OF(struct named_place, {"torch.save", {"*save", "*/torch/serialization.py"}},
                      {"safetensors", {"save_file", "*/safetensors/torch.py"}}),
    .optimisers = PLACES({.file = "*/torch/optim/*"}),
    .stall_remedies = LIST_OF(
        struct remedy,
        {CAUSE_WORKER_START, "DataLoader",
         .fix = "Give the DataLoader persistent_workers=True, "
                "and keep that one loader for every epoch.",
         .needs_restart = true},
        {CAUSE_RUNTIME_COMPILE, "Dynamo", .fix = WHY_RECOMPILED},
        {CAUSE_RUNTIME_COMPILE, "Inductor", .fix = WHY_RECOMPILED},
        {CAUSE_AUTOTUNE, "cuDNN", IN_TORCH, KEEP_THREADS, .needs_new_thread = true},
        {CAUSE_PLAN_BUILD, "cuDNN*", IN_TORCH, KEEP_THREADS, .needs_new_thread = true},
        {CAUSE_AUTOTUNE, "cuDNN", IN_TORCH,
         "Set torch.backends.cudnn.benchmark = False, or run each shape in a warm-up."},
        {CAUSE_PLAN_BUILD, ATTENTION,
         .fix = OTHER_ATTENTION " Or pad the inputs "
                                "to a few lengths, and run each in a warm-up."},
        {CAUSE_HOST_WORK, "torch.save",
         .fix =
             "If this is a checkpoint, copy the state into pinned tensors that you keep, and have "
             "another thread call torch.save on those."}),
    .repeat_remedies =
        LIST_OF(struct remedy, {CAUSE_RUNTIME_COMPILE, "Dynamo", .fix = COMPILE_ONCE},
                {CAUSE_RUNTIME_COMPILE, "Inductor", .fix = COMPILE_ONCE},
                {CAUSE_PLAN_BUILD, "cuFFT", PLACES({.object = TORCH_CUDA}),
                 "PyTorch keeps as many plans as torch.backends.cuda.cufft_plan_cache.max_size. "
                 "Make room there for all the sizes, and don't clear that cache."},
                {CAUSE_ALLOCATOR_CHURN, NULL,
                 PLACES({.object = "*/libc10_cuda*"}, {.file = "*/torch/cuda/memory.py"}),
                 "Don't call torch.cuda.empty_cache() in each pass. If nothing does, "
                 "PyTorch frees its cache for lack of memory, so use less."}),
    .libraries = PLACES({.object = "*/libtorch*"}, {.object = "*/libc10*"}, {.file = GENERATED},
                        {.file = "<eval_with_key>*"}),
    .spins = PATTERNS("*libgloo*", "*gloo::*", "*c10d::*"),
    .sleeps = PATTERNS("torch", "libtorch_cpu*"),
    .service_kernels = PATTERNS("*spin_kernel*"),
    .remedies = LIST_OF(
        struct remedy,
        {CAUSE_RUNTIME_COMPILE, "Inductor", .fix = KEEP_INDUCTOR_CACHE, .cache = INDUCTOR_CACHE},
        {CAUSE_AUTOTUNE, "Inductor", .fix = KEEP_INDUCTOR_CACHE, .cache = INDUCTOR_CACHE},
        {CAUSE_RUNTIME_COMPILE, "Dynamo",
         .fix = "Dynamo traces the function again in every process, whatever Inductor has cached.",
         .has_no_cure = true},
        {CAUSE_RUNTIME_COMPILE, ATTENTION,
         .fix = OTHER_ATTENTION " Results may round differently."},
        {CAUSE_RUNTIME_COMPILE, JITERATOR,
         .fix = "Keep PYTORCH_KERNEL_CACHE_PATH (by default ~/.cache/torch/kernels) between "
                "runs" OR_WARM_UP,
         .cache = "PYTORCH_KERNEL_CACHE_PATH"},
        {CAUSE_AUTOTUNE, "TunableOp",
         .fix = "Keep TunableOp's results (PYTORCH_TUNABLEOP_FILENAME, by default "
                "tunableop_results0.csv) between runs. With PYTORCH_TUNABLEOP_TUNING=0 it uses "
                "them, and tunes no new shape."},
        {CAUSE_AUTOTUNE, "cuDNN", PLACES({.object = TORCH_CUDA}),
         "Set torch.backends.cudnn.benchmark = False, or run each shape once {early}."},
        {CAUSE_MEMORY_POOL, NULL, PLACES({.object = "*/libc10_cuda*"}),
         "Run one pass with the largest shapes {early}, and don't call empty_cache()."}),
    .warm_remedies = LIST_OF(
        struct warm_remedy,
        {RULE_LOW_OCCUPANCY, "*at::native::*", .fix = "The kernel is PyTorch's own. " NO_KNOWN_FIX},
        {RULE_LAUNCH_BOUND, NULL, PLACES({.object = TORCH_CUDA}),
         "Use a larger batch, or replay the step as a CUDA graph: torch.cuda.graph, or "
         "torch.compile with mode=\"reduce-overhead\". Don't wait after each kernel, as item() "
         "does."}),
    .caches = LIST_OF(struct cache,
                      {INDUCTOR_CACHE,
                       .off = SETTINGS({"TORCH_COMPILE_FORCE_DISABLE_CACHES", PATTERNS("[!0]*")},
                                       {"TORCHINDUCTOR_FORCE_DISABLE_CACHES", PATTERNS("[!0]*")})},
                      {"PYTORCH_KERNEL_CACHE_PATH",
                       .off = SETTINGS({"USE_PYTORCH_KERNEL_CACHE", PATTERNS("0")})}),
    .downloads = PATTERNS("*/torch/hub", "*/huggingface"),
    .keepings =
        LIST_OF(struct keeping,
                {"inductor", "what torch.compile made", INDUCTOR_CACHE, .indexes = "__grp__*.json"},
                {"jiterator", "the kernels of " JITERATOR, "PYTORCH_KERNEL_CACHE_PATH",
                 .yields_to = PATTERNS("XDG_CACHE_HOME")}),
    .shortcuts = LIST_OF(struct shortcut,
                         {"attention", "has PyTorch prefer attention that needs no plan to cuDNN's",
                          CAUSE_PLAN_BUILD, "cuDNN*",
                          ASSIGNMENTS({"TORCH_CUDNN_SDPA_DEPRIORITIZED", "1"}), "cudnn*sdpa*"},
                         {"tunableop", "has TunableOp tune no new shape", CAUSE_AUTOTUNE,
                          "TunableOp", ASSIGNMENTS({"PYTORCH_TUNABLEOP_TUNING", "0"})}),
};
