/* How calls reach this library. As in the shim (preload/core/lookup.h), each function has an
 * exported wrapper, which calls the next definition, and one that is handed to whoever looks the
 * function up in the driver. */
#include "preload/core/lookup.h"
#include "preload/early/calls.h"
#include "preload/early/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define LIST(...) __VA_ARGS__
#define OWN_CONTEXT(reason, ...) (calls_before_own_context(reason), real(__VA_ARGS__))
#define OTHER_LOAD(...) (calls_before_other_load(), real(__VA_ARGS__))

/* family, suffix, version, parameters, their names, and what a wrapper of `real` returns */
// clang-format off
#define WRAPPED(X)                                                                                 \
    X(cuGetProcAddress, , 11030, (const char *name, void **to, int version, cuuint64_t flags),     \
      (name, to, version, flags), wrap_address(real(name, to, version, flags), name, to))          \
    X(cuGetProcAddress, _v2, 12000,                                                                \
      (const char *name, void **to, int version, cuuint64_t flags, void *status),                  \
      (name, to, version, flags, status),                                                          \
      wrap_address(real(name, to, version, flags, status), name, to))                              \
    X(cuInit, , 2000, (unsigned flags), (flags), calls_init(real, flags))                          \
    X(cuDevicePrimaryCtxRetain, , 7000, (CUcontext *made, CUdevice device), (made, device),        \
      calls_retain(real, made, device))                                                            \
    X(cuDevicePrimaryCtxRelease, , 7000, (CUdevice device), (device),                              \
      OWN_CONTEXT("released it", device))                                                          \
    X(cuDevicePrimaryCtxRelease, _v2, 11000, (CUdevice device), (device),                          \
      OWN_CONTEXT("released it", device))                                                          \
    X(cuDevicePrimaryCtxReset, , 7000, (CUdevice device), (device),                                \
      OWN_CONTEXT("reset it", device))                                                             \
    X(cuDevicePrimaryCtxReset, _v2, 11000, (CUdevice device), (device),                            \
      OWN_CONTEXT("reset it", device))                                                             \
    X(cuDevicePrimaryCtxSetFlags, , 7000, (CUdevice device, unsigned flags), (device, flags),      \
      OWN_CONTEXT("set its flags", device, flags))                                                 \
    X(cuDevicePrimaryCtxSetFlags, _v2, 11000, (CUdevice device, unsigned flags), (device, flags),  \
      OWN_CONTEXT("set its flags", device, flags))                                                 \
    X(cuCtxCreate, _v2, 3020, (CUcontext *made, unsigned flags, CUdevice device),                  \
      (made, flags, device), OWN_CONTEXT("made its own", made, flags, device))                     \
    X(cuCtxCreate, _v3, 11040,                                                                     \
      (CUcontext *made, void *affinities, int count, unsigned flags, CUdevice device),             \
      (made, affinities, count, flags, device),                                                    \
      OWN_CONTEXT("made its own", made, affinities, count, flags, device))                         \
    X(cuCtxCreate, _v4, 12050, (CUcontext *made, void *wishes, unsigned flags, CUdevice device),   \
      (made, wishes, flags, device), OWN_CONTEXT("made its own", made, wishes, flags, device))     \
    X(cuModuleLoad, , 2000, (CUmodule *made, const char *path), (made, path),                      \
      OTHER_LOAD(made, path))                                                                      \
    X(cuModuleLoadData, , 2000, (CUmodule *made, const void *image), (made, image),                \
      OTHER_LOAD(made, image))                                                                     \
    X(cuModuleLoadFatBinary, , 2000, (CUmodule *made, const void *image), (made, image),           \
      OTHER_LOAD(made, image))                                                                     \
    X(cuModuleLoadDataEx, , 2010,                                                                  \
      (CUmodule *made, const void *image, unsigned count, void *keys, void *values),               \
      (made, image, count, keys, values), OTHER_LOAD(made, image, count, keys, values))            \
    X(cuLibraryLoadFromFile, , 12000, (CUlibrary *made, const char *path, OPTIONS),                \
      (made, path, OPTION_NAMES), OTHER_LOAD(made, path, OPTION_NAMES))                            \
    X(cuLibraryLoadData, , 12000, (CUlibrary *made, const void *image, OPTIONS),                   \
      (made, image, OPTION_NAMES), calls_load(real, made, image, (struct options){OPTION_NAMES}))  \
    X(cuLibraryGetKernel, , 12000, (CUkernel *found, CUlibrary library, const char *name),         \
      (found, library, name), calls_find_kernel(real, found, library, name))
// clang-format on

#define OPTIONS                                                                                    \
    CUjit_option *jit, void **jit_values, unsigned jit_count, CUlibraryOption *own,                \
        void **own_values, unsigned own_count
#define OPTION_NAMES jit, jit_values, jit_count, own, own_values, own_count

struct wrapped {
    const char *name;
    const char *family;
    int version;
    void *handed;
    struct hook_targets *targets;
};

static CUresult wrap_address(CUresult result, const char *family, void **function);

/* Another interposer may pass one call through both wrappers. */
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_inside;

static lookup_function *find_next_lookup(void) {
    static lookup_function *_Atomic next;
    if (!next)
        next = (lookup_function *)driver_system_lookup()(RTLD_NEXT, "dlsym");
    return next;
}

/* A caller that was opened with RTLD_LOCAL has the driver among its own dependencies. */
static void *find_next(const char *name) {
    void *next = driver_system_lookup()(RTLD_NEXT, name);
    if (!next && driver_if_loaded())
        next = driver_system_lookup()(driver_if_loaded(), name);
    if (!next)
        dlerror();
    return next;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define X(family, suffix, version, parameters, names, wrapping)                                    \
    static struct hook_targets targets_##family##suffix;                                           \
    static CUresult body_##family##suffix(CUresult(*real) parameters, LIST parameters) {           \
        if (is_inside || !process_is_followed())                                                   \
            return real names;                                                                     \
        is_inside = true;                                                                          \
        CUresult result = wrapping;                                                                \
        is_inside = false;                                                                         \
        return result;                                                                             \
    }                                                                                              \
    static CUresult handed_##family##suffix parameters {                                           \
        return body_##family##suffix(targets_##family##suffix.real, LIST names);                   \
    }                                                                                              \
    __attribute__((visibility("default")))                                                         \
    CUresult exported_##family##suffix parameters __asm__(#family #suffix);                        \
    CUresult exported_##family##suffix parameters {                                                \
        struct hook_targets *own_targets = &targets_##family##suffix;                              \
        if (!own_targets->next)                                                                    \
            own_targets->next = find_next(#family #suffix);                                        \
        if (!own_targets->next)                                                                    \
            return CUDA_ERROR_NOT_INITIALIZED;                                                     \
        return body_##family##suffix(own_targets->next, LIST names);                               \
    }
WRAPPED(X)
#undef X
// NOLINTEND(bugprone-macro-parentheses)

static const struct wrapped wrapped[] = {
#define X(family, suffix, version, ...)                                                            \
    {#family #suffix, #family, version, handed_##family##suffix, &targets_##family##suffix},
    WRAPPED(X)
#undef X
        {0},
};

static void *hand_out(const struct wrapped *each, void *real) {
    void *none = NULL;
    atomic_compare_exchange_strong(&each->targets->real, &none, real);
    return each->handed;
}

/* The driver returns its exported functions, but promises only a variant to whoever asks for the
 * version that introduced it. */
static bool is_variant(const struct wrapped *each, void *library, const void *function) {
    if (find_next_lookup()(library, each->name) == function)
        return true;
    PFN_cuGetProcAddress_v11030 ask = find_next_lookup()(library, "cuGetProcAddress");
    void *variant = NULL;
    dlerror();
    return ask && ask(each->family, &variant, each->version, 0) == CUDA_SUCCESS &&
           variant == function;
}

static CUresult wrap_address(CUresult result, const char *family, void **function) {
    if (result != CUDA_SUCCESS || !family || !function || !*function)
        return result;
    int saved_errno = errno;
    for (const struct wrapped *each = wrapped; each->name; each++)
        if (strcmp(each->family, family) == 0 && driver_if_loaded() &&
            is_variant(each, driver_if_loaded(), *function))
            *function = hand_out(each, *function);
    errno = saved_errno;
    return result;
}

static bool is_ours_or_shims(const void *function) {
    Dl_info info;
    return function && dladdr(function, &info) &&
           strncmp(basename(info.dli_fname), "libaccspy", strlen("libaccspy")) == 0;
}

static struct lookup_answer answer(const struct wrapped *each, void *library) {
    const struct lookup_answer forward = {.forward_to = (void *)find_next_lookup()};
    void *driver_library = driver_if_loaded();
    void *found = driver_system_lookup()(library == RTLD_NEXT ? RTLD_DEFAULT : library, each->name);
    /* Our export must not make a function appear that the process doesn't have. */
    if (is_ours_or_shims(found) && !find_next(each->name))
        return (struct lookup_answer){driver_system_lookup()(RTLD_NEXT, each->name)}; /* fails */
    if (!found || !driver_library || !process_is_followed() ||
        found != driver_system_lookup()(driver_library, each->name))
        return forward;
    void *real = find_next_lookup()(driver_library, each->name);
    return (struct lookup_answer){real ? hand_out(each, real) : NULL};
}

/* A sanitizer looks strcmp up, so that isn't called for any name of the C library's. */
struct lookup_answer wrappers_intercept_lookup(void *library, const char *name) {
    bool may_be_wrapped =
        name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
    for (const struct wrapped *each = wrapped; may_be_wrapped && each->name; each++)
        if (strcmp(each->name, name) == 0) {
            int saved_errno = errno;
            struct lookup_answer given = answer(each, library);
            errno = saved_errno;
            return given;
        }
    return (struct lookup_answer){.forward_to = (void *)find_next_lookup()};
}
