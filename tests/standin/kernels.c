/* Modules, libraries and launches. A freed handle is the next one given out. A library is loaded
 * into a context when something first needs it there. */
#include "tests/standin/standin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MODULES = 16, FUNCTIONS = 1024, BLOCK_MAX = 1024, DEEP_BYTES = 32768 };

/* A CUkernel is the address of `as_kernel`, and a CUfunction that of `as_function`. */
struct function {
    struct handle {
        struct function *function;
        bool is_kernel;
    } as_kernel, as_function;
    CUmodule module;
    char *name;
    _Atomic uint64_t loaded_in; /* a bit for each generation of context */
    _Atomic bool launched;
};

struct CUmod_st {
    bool in_use;
    _Atomic uint64_t loaded_in;
    struct function functions[FUNCTIONS];
};

static struct CUmod_st modules[MODULES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void load_once(_Atomic uint64_t *loaded_in, CUcontext context, const char *cost) {
    uint64_t bit = UINT64_C(1) << context->generation;
    if (*loaded_in & bit)
        return;
    pthread_mutex_lock(&lock);
    if (strstr(cost, "MODULE") && standin_is_set("STANDIN_KERNELS_TAKE_TIME"))
        standin_await_kernels();
    if (!(*loaded_in & bit))
        standin_pay(cost);
    *loaded_in |= bit;
    pthread_mutex_unlock(&lock);
}

static CUresult load_function(const struct handle *handle, CUcontext context) {
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (strcmp(handle->function->name, "unloadable") == 0)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    load_once(&handle->function->module->loaded_in, context, "STANDIN_MODULE_MS");
    load_once(&handle->function->loaded_in, context, "STANDIN_FUNCTION_MS");
    return CUDA_SUCCESS;
}

/* The compiler's library comes in only if there is something to compile. */
static CUresult compile(const char *image) {
    bool is_wrapped_ptx = strncmp(image, "\x50\xed", 2) == 0 && standin_is_set("STANDIN_NO_CUBIN");
    if (strncmp(image, ".version", strlen(".version")) != 0 && !is_wrapped_ptx)
        return CUDA_SUCCESS;
    if (standin_is_set("STANDIN_CACHE_MS")) {
        standin_pay_traced("STANDIN_CACHE_MS", WORK_CACHE_LOAD);
    } else if (standin_is_set("STANDIN_COMPILE_MS")) {
        dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW);
        standin_pay_traced("STANDIN_COMPILE_MS", WORK_COMPILE);
    }
    return CUDA_SUCCESS;
}

static CUresult load_image(void *made, const void *image, bool at_once) {
    if (!made || !image)
        return CUDA_ERROR_INVALID_VALUE;
    standin_pay("STANDIN_IMAGE_MS");
    compile(image);
    CUmodule module = modules;
    while (__atomic_exchange_n(&module->in_use, true, __ATOMIC_ACQUIRE))
        module++;
    if (at_once)
        load_once(&module->loaded_in, standin_context, "STANDIN_MODULE_MS");
    *(CUmodule *)made = module;
    return CUDA_SUCCESS;
}

static CUresult unload(CUmodule module) {
    for (struct function *function = module->functions; function->name; function++)
        free(function->name);
    memset(module, 0, sizeof *module);
    return CUDA_SUCCESS;
}

static CUresult find_function(void *found, CUmodule module, const char *name, bool as_kernel) {
    if (!found || !name || strcmp(name, "missing") == 0)
        return CUDA_ERROR_NOT_FOUND;
    pthread_mutex_lock(&lock);
    struct function *function = module->functions;
    while (function->name && strcmp(function->name, name) != 0)
        function++;
    if (!function->name)
        *function = (struct function){{function, true}, {function, false}, module, strdup(name)};
    pthread_mutex_unlock(&lock);
    *(struct handle **)found = as_kernel ? &function->as_kernel : &function->as_function;
    return as_kernel ? CUDA_SUCCESS : load_function(&function->as_function, standin_context);
}

static CUresult count_loaded(int *images, int *kernels) {
    *images = *kernels = 0;
    pthread_mutex_lock(&lock);
    for (CUmodule module = modules; module < modules + MODULES; module++) {
        *images += module->in_use;
        for (struct function *function = module->functions; function->name; function++)
            *kernels += function->loaded_in != 0;
    }
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

#define JIT_OPTIONS unsigned count, CUjit_option *options, void **values
#define LIBRARY_OPTIONS                                                                            \
    CUjit_option *jit, void **jit_values, unsigned jit_count, CUlibraryOption *options,            \
        void **values, unsigned count

ENTRY(cuModuleLoad, , 2000, (CUmodule * made, const char *path), load_image(made, "", true))
ENTRY(cuModuleLoadData, , 2000, (CUmodule * made, const void *image), load_image(made, image, true))
ENTRY(cuModuleLoadDataEx, , 2010, (CUmodule * made, const void *image, JIT_OPTIONS),
      load_image(made, image, true))
ENTRY(cuModuleLoadFatBinary, , 2000, (CUmodule * made, const void *image),
      load_image(made, image, true))
ENTRY(cuLibraryLoadData, , 12000, (CUlibrary * made, const void *image, LIBRARY_OPTIONS),
      load_image(made, image, false))
ENTRY(cuLibraryLoadFromFile, , 12000, (CUlibrary * made, const char *path, LIBRARY_OPTIONS),
      load_image(made, "", false))
ENTRY(cuModuleUnload, , 2000, (CUmodule module), unload(module))
ENTRY(cuLibraryUnload, , 12000, (CUlibrary library), unload((CUmodule)library))
ENTRY(cuLibraryGetModule, , 12000, (CUmodule * module, CUlibrary library),
      (*module = (CUmodule)library,
       load_once(&(*module)->loaded_in, standin_context, "STANDIN_MODULE_MS"), CUDA_SUCCESS))
ENTRY(cuModuleGetLoadingMode, , 11070, (CUmoduleLoadingMode * mode),
      (*mode = CU_MODULE_LAZY_LOADING, CUDA_SUCCESS))
ENTRY(cuLinkAddData, _v2, 6050,
      (CUlinkState state, CUjitInputType type, void *image, size_t bytes, const char *name,
       JIT_OPTIONS),
      compile(image))

ENTRY(cuModuleGetFunction, , 2000, (CUfunction * found, CUmodule module, const char *name),
      find_function(found, module, name, false))
ENTRY(cuLibraryGetKernel, , 12000, (CUkernel * found, CUlibrary library, const char *name),
      find_function(found, (CUmodule)library, name, true))
ENTRY(cuLibraryGetKernelCount, , 12040, (unsigned *count, CUlibrary library),
      (*count = 1, CUDA_SUCCESS))
ENTRY(cuLibraryEnumerateKernels, , 12040, (CUkernel * found, unsigned count, CUlibrary library),
      find_function(found, (CUmodule)library, "listed", true))
ENTRY(standinCountLoaded, , 0, (int *images, int *kernels), count_loaded(images, kernels))
ENTRY(standinGetFunction, , 0, (CUfunction * found, CUmodule module, const char *name),
      find_function(found, module, name, false))

#define HANDLE(any) ((const struct handle *)(any))

/* Each of these refuses the other kind of handle. */
#define ANSWER(handle, kernel, to, member)                                                         \
    (HANDLE(handle)->is_kernel != (kernel)                                                         \
         ? CUDA_ERROR_INVALID_HANDLE                                                               \
         : (*(to) = (void *)HANDLE(handle)->function->member, CUDA_SUCCESS))

ENTRY(cuFuncGetName, , 12030, (const char **name, CUfunction f), ANSWER(f, false, name, name))
ENTRY(cuKernelGetName, , 12030, (const char **name, CUkernel k), ANSWER(k, true, name, name))
ENTRY(cuFuncGetModule, , 11000, (CUmodule * module, CUfunction f), ANSWER(f, false, module, module))
ENTRY(cuKernelGetLibrary, , 12050, (CUlibrary * library, CUkernel k),
      ANSWER(k, true, library, module))
ENTRY(cuKernelGetFunction, , 12000, (CUfunction * function, CUkernel k),
      (*function = (CUfunction)&HANDLE(k)->function->as_function,
       load_function(HANDLE(k), standin_context)))
ENTRY(cuKernelSetAttribute, , 12000,
      (CUfunction_attribute attribute, int value, CUkernel k, CUdevice device),
      load_function(HANDLE(k), standin_context))
ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, , 6050,
      (int *blocks, CUfunction f, int block, size_t shared),
      (*blocks = 1, load_function(HANDLE(f), standin_context)))

/* A kernel named "nothing" takes what an empty one does, and "greedy" many registers. */
static int attribute_of(const struct handle *handle, CUfunction_attribute attribute) {
    const char *name = handle->function->name;
    if (strcmp(name, "greedy") == 0)
        return attribute == CU_FUNC_ATTRIBUTE_NUM_REGS            ? 200
               : attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? 64
                                                                  : 16;
    return attribute != CU_FUNC_ATTRIBUTE_NUM_REGS ? 0 : strcmp(name, "nothing") == 0 ? 4 : 32;
}

ENTRY(cuFuncGetAttribute, , 2020, (int *value, CUfunction_attribute attribute, CUfunction f),
      HANDLE(f)->is_kernel ? CUDA_ERROR_INVALID_HANDLE
                           : (*value = attribute_of(HANDLE(f), attribute), CUDA_SUCCESS))
ENTRY(cuKernelGetAttribute, , 12000,
      (int *value, CUfunction_attribute attribute, CUkernel k, CUdevice device),
      HANDLE(k)->is_kernel ? (*value = attribute_of(HANDLE(k), attribute), CUDA_SUCCESS)
                           : CUDA_ERROR_INVALID_HANDLE)

static CUresult launch(const CUlaunchConfig *c, CUfunction function) {
    if (!c || !function || c->blockDimX > BLOCK_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    if ((uintptr_t)function < 4096)
        return CUDA_ERROR_INVALID_HANDLE;
    CUstream stream = standin_stream(c->hStream);
    CUresult result = load_function(HANDLE(function), stream ? stream->context : standin_context);
    if (result != CUDA_SUCCESS)
        return result;
    struct function *kernel = HANDLE(function)->function;
    if (!kernel->launched) {
        kernel->launched = true;
        if (strcmp(kernel->name, "deep") == 0 && standin_context->stack_bytes < DEEP_BYTES) {
            standin_pay("STANDIN_STACK_MS");
            standin_context->stack_bytes = DEEP_BYTES;
        }
        standin_pay("STANDIN_FIRST_LAUNCH_MS");
        standin_pay_traced("STANDIN_TRACER_LAUNCH_MS", WORK_TRACER);
    }
    struct work work = {WORK_KERNEL,
                        kernel->name,
                        {c->gridDimX, c->gridDimY, c->gridDimZ},
                        {c->blockDimX, c->blockDimY, c->blockDimZ},
                        c->sharedMemBytes};
    return standin_submit(work, c->hStream);
}

#define LAUNCH_PARAMETERS                                                                          \
    CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,    \
        unsigned shared, CUstream stream, void **arguments
#define LAUNCH launch(&(CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, stream}, f)

ENTRIES(cuLaunchKernel, , _ptsz, 4000, (LAUNCH_PARAMETERS, void **extra), LAUNCH)
ENTRIES(cuLaunchCooperativeKernel, , _ptsz, 9000, (LAUNCH_PARAMETERS), LAUNCH)
ENTRIES(cuLaunchKernelEx, , _ptsz, 11060,
        (const CUlaunchConfig *config, CUfunction f, void **arguments, void **extra),
        launch(config, f))
