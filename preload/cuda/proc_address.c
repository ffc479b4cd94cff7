/* One name has several signatures, so a wrapper is chosen by which function the driver returned,
 * never by the version asked for. A function that matches none is handed over as it is. */
#include "preload/cuda/proc_address.h"

#include "preload/core/debug.h"
#include "preload/core/lookup.h"
#include "preload/core/own_stack.h"
#include "preload/core/session.h"

#include <errno.h>
#include <stdio.h>

enum { UNKNOWN_KEPT = 16 };

/* The driver returns its exported functions, but doesn't promise to. It does promise a variant to
 * whoever asks for the version that introduced it. */
static bool is_variant(const struct hook *hook, void *library, void *function, bool by_asking) {
    if (!by_asking)
        return lookup_symbol(library, hook->name) == function ||
               lookup_symbol_beneath(library, hook->name) == function;
    PFN_cuGetProcAddress_v11030 ask = lookup_symbol(library, "cuGetProcAddress");
    cuuint64_t flags = hook->flags & HOOK_PER_THREAD_STREAM
                           ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                           : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *variant = NULL;
    return ask && ask(hook->family, &variant, (int)hook->version, flags) == CUDA_SUCCESS &&
           variant == function;
}

/* Every such function that we know of has a wrapper, so one with none is from a later CUDA. */
static bool is_named_as_work(const char *family) {
    static const char starts[][16] = {"cuLaunch",     "cuGraphLaunch", "cuMemcpy",
                                      "cuMemset",     "cuFabricCpy",   "cuMemPrefetch",
                                      "cuModuleLoad", "cuLibraryLoad"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(family, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* The CUDA runtime looks functions up before it starts the driver, and so before the recording. */
static struct {
    char family[sizeof hooks->family];
    int version; /* 0 if no version of it is known */
    _Atomic bool unreported;
} unknown[UNKNOWN_KEPT];
static _Atomic size_t unknown_count;

static void report_unknown(const char *family, int version) {
    if (version)
        spool_fact("untraced_%s=version %d is unknown to accspy", family, version);
    else
        spool_fact("untraced_%s=it is newer than accspy, and the program may have used it", family);
}

void cuda_report_unknown_lookups(void) {
    for (size_t i = 0; i < UNKNOWN_KEPT; i++)
        if (atomic_exchange(&unknown[i].unreported, false))
            report_unknown(unknown[i].family, unknown[i].version);
}

static void note_unknown(const char *family, int version) {
    if (version)
        debug_line("%s is passed untouched, as its version %d is unknown", family, version);
    else
        debug_line("%s is passed untouched, as it is newer than accspy", family);
    if (session_is_recording()) {
        report_unknown(family, version);
        return;
    }
    size_t place = unknown_count++;
    if (place >= UNKNOWN_KEPT)
        return;
    snprintf(unknown[place].family, sizeof unknown->family, "%s", family);
    unknown[place].version = version;
    unknown[place].unreported = true;
}

static void *choose_wrapper(const char *family, void *function, int version) {
    static void *_Atomic library;
    for (int by_asking = 0; by_asking < 2; by_asking++) {
        for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++) {
            if (strcmp(hook->family, family) != 0)
                continue;
            if (!library)
                library = lookup_loaded(DRIVER_LIBRARY);
            if (library && is_variant(hook, library, function, by_asking)) {
                hook_hand_out(hook, function); /* if it is bound already, that is to the same */
                return hook_handed(hook);
            }
        }
    }
    note_unknown(family, version);
    return function;
}

struct request {
    const char *family;
    void **function;
    int version;
};

static void wrap(void *argument) {
    const struct request *request = argument;
    *request->function = choose_wrapper(request->family, *request->function, request->version);
}

static void note_unknown_family(void *family) {
    note_unknown(family, 0);
}

static bool is_traced(const char *family) {
    for (const struct hook *hook = hooks; hook < hooks + hook_count; hook++)
        if (strcmp(hook->family, family) == 0)
            return true;
    return false;
}

CUresult cuda_wrap_proc_address(CUresult result, const char *family, void **function, int version) {
    if (result != CUDA_SUCCESS || thread.inside || !family || !function || !*function)
        return result;
    int saved_errno = errno;
    thread.inside = true;
    if (is_traced(family))
        own_stack_run(wrap, &(struct request){family, function, version});
    else if (is_named_as_work(family) && !hook_find(family))
        own_stack_run(note_unknown_family, (void *)family);
    thread.inside = false;
    errno = saved_errno;
    return result;
}
