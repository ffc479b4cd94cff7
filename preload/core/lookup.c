#include "preload/core/lookup.h"

#include "common/at_load.h"
#include "common/machine.h"
#include "preload/core/debug.h"
#include "preload/core/objects.h"
#include "preload/core/own_stack.h"
#include "preload/core/spool.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

typedef void *dlsym_function(void *library, const char *name);

SET_AT_LOAD static dlsym_function *_Atomic system_dlsym;
SET_AT_LOAD static dlsym_function *_Atomic next_dlsym; /* a preloaded library's, or the system's */

RUN_AT_LOAD static dlsym_function *find_system_dlsym(void) {
    SET_AT_LOAD static char name[] = "dlsym";
    SET_AT_LOAD static char version[] = MACHINE_OLDEST_GLIBC;
    if (!system_dlsym) {
        dlsym_function *found = (dlsym_function *)dlvsym(RTLD_NEXT, name, version);
        next_dlsym = (dlsym_function *)found(RTLD_NEXT, name);
        system_dlsym = found;
    }
    return system_dlsym;
}

void *lookup_open(const char *path, int flags) {
    void *library = dlopen(path, flags);
    if (!library)
        dlerror();
    return library;
}

RUN_AT_LOAD void *lookup_symbol(void *library, const char *name) {
    void *symbol = find_system_dlsym()(library, name);
    if (!symbol)
        dlerror();
    return symbol;
}

void *lookup_symbol_beneath(void *library, const char *name) {
    find_system_dlsym();
    void *symbol = next_dlsym(library, name);
    if (!symbol)
        dlerror();
    return symbol;
}

void *lookup_loaded(const char *prefix) {
    char path[PATH_MAX];
    return objects_find_named(prefix, path) ? lookup_open(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* With no strcmp or bsearch: a sanitizer intercepts those, and calls dlsym to find the real ones.
 */
const struct hook *hook_find(const char *name) {
    for (size_t low = 0, high = hook_count; low < high;) {
        size_t middle = (low + high) / 2;
        const unsigned char *wanted = (const unsigned char *)name;
        const unsigned char *held = (const unsigned char *)hooks[middle].name;
        while (*wanted && *wanted == *held)
            wanted++, held++;
        if (*wanted == *held)
            return &hooks[middle];
        if (*wanted < *held)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

void *hook_hand_out(const struct hook *hook, void *real) {
    void *bound = NULL;
    atomic_compare_exchange_strong(&hook_targets[hook - hooks].real, &bound, real);
    if (!bound || bound == real)
        return hook_handed(hook);
    debug_line("%s is passed untouched, as its wrapper serves another copy of the library",
               hook->name);
    return real;
}

/* A wrapper outlives dlclose, so its target has to. */
static void keep_loaded(const void *function) {
    Dl_info info;
    if (dladdr(function, &info))
        lookup_open(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

static bool is_in_library(const char *prefix, const void *function) {
    Dl_info info;
    return function && dladdr(function, &info) && objects_path_is_named(info.dli_fname, prefix);
}

/* What the caller would have been bound to without us: the next global definition, or else one
 * among its own dependencies, if it was opened with RTLD_LOCAL. Where there may be several copies
 * of the library, symbol versions would have bound it to its own. */
static void *find_for_caller(const struct hook *hook, const void *caller) {
    void *global = lookup_symbol(RTLD_NEXT, hook->name);
    if (global && !(hook->flags & HOOK_PER_CALLER && is_in_library(hook->library, global)))
        return global;
    Dl_info info;
    struct link_map *object = NULL;
    if (!dladdr1(caller, &info, (void **)&object, RTLD_DL_LINKMAP) || !object->l_name[0])
        return global;
    void *library = lookup_open(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
    void *own = library ? lookup_symbol(library, hook->name) : NULL;
    if (library)
        dlclose(library);
    return own && own != hook_exported(hook) ? own : global;
}

struct resolution {
    const struct hook *hook;
    const void *caller;
    void *next;
};

static void resolve(void *argument) {
    struct resolution *resolution = argument;
    const struct hook *hook = resolution->hook;
    void *next = find_for_caller(hook, resolution->caller);
    if (next) {
        keep_loaded(next);
    } else { /* a tail call hides the true caller */
        void *library = lookup_loaded(hook->library);
        next = library ? lookup_symbol(library, hook->name) : NULL;
    }
    resolution->next = next;
}

void *hook_resolve_next(size_t index, const void *caller) {
    int saved_errno = errno;
    struct resolution resolution = {&hooks[index], caller};
    own_stack_run(resolve, &resolution);
    if (!(hooks[index].flags & HOOK_PER_CALLER))
        hook_targets[index].next = resolution.next;
    errno = saved_errno;
    return resolution.next;
}

void hook_resolve_all(void *library) {
    for (size_t i = 0; i < hook_count; i++) {
        void *real = lookup_symbol(library, hooks[i].name);
        if (real && real == lookup_symbol(RTLD_NEXT, hooks[i].name))
            hook_targets[i].next = real;
    }
}

/* Our export must not make a function appear that the process doesn't have. */
static bool only_we_define(const struct hook *hook, const void *caller) {
    return lookup_symbol(RTLD_DEFAULT, hook->name) == hook_exported(hook) &&
           !find_for_caller(hook, caller);
}

static struct lookup_answer answer_for_hook(const struct hook *hook, void *library,
                                            const void *caller) {
    const struct lookup_answer forward = {.forward_to = (void *)next_dlsym};
    bool global = library == RTLD_DEFAULT || library == RTLD_NEXT;
    void *found = global ? hook_exported(hook) : lookup_symbol(library, hook->name);
    if (found == hook_exported(hook)) {
        if (!only_we_define(hook, caller))
            return forward;
        return (struct lookup_answer){.result = system_dlsym(RTLD_NEXT, hook->name)}; /* fails */
    }
    if (!is_in_library(hook->library, found))
        return forward;
    keep_loaded(found);
    void *real = next_dlsym(library, hook->name);
    return (struct lookup_answer){.result = real ? hook_hand_out(hook, real) : NULL};
}

static struct {
    const char *symbol_prefix;
    const char *file_prefix;
    void *_Atomic to;
} redirection;

void lookup_redirect(const char *symbol_prefix, const char *file_prefix, void *to) {
    redirection.symbol_prefix = symbol_prefix;
    redirection.file_prefix = file_prefix;
    redirection.to = to;
}

static bool may_be_redirected(void *library, const char *name) {
    return redirection.to && library != redirection.to && library != RTLD_DEFAULT &&
           library != RTLD_NEXT &&
           strncmp(name, redirection.symbol_prefix, strlen(redirection.symbol_prefix)) == 0;
}

static bool is_redirected(void *library, const char *name) {
    return may_be_redirected(library, name) &&
           is_in_library(redirection.file_prefix, lookup_symbol(library, name)) &&
           lookup_symbol(redirection.to, name);
}

struct question {
    void *library;
    const char *name;
    const struct hook *hook;
    const void *caller;
    struct lookup_answer answer;
};

static void answer(void *argument) {
    struct question *question = argument;
    bool redirected = is_redirected(question->library, question->name);
    void *library = redirected ? redirection.to : question->library;
    if (redirected)
        debug_line("dlsym of %s is answered from the copy of the library that is in use",
                   question->name);
    if (question->hook)
        question->answer = answer_for_hook(question->hook, library, question->caller);
    else if (redirected)
        question->answer = (struct lookup_answer){lookup_symbol(library, question->name)};
}

struct lookup_answer lookup_intercept(void *library, const char *name,
                                      const uint64_t *return_slot) {
    find_system_dlsym();
    const struct lookup_answer forward = {.forward_to = (void *)next_dlsym};
    if (!name || thread.inside)
        return forward;
    const void *caller = (const void *)(uintptr_t)machine_plain_address(*return_slot);
    const struct hook *hook = hook_find(name);
    if (!hook && !may_be_redirected(library, name))
        return forward;

    int saved_errno = errno;
    thread.inside = true;
    struct question question = {library, name, hook, caller, forward};
    own_stack_run(answer, &question);
    thread.inside = false;
    errno = saved_errno;
    return question.answer;
}
