/* NVTX is compiled into its users, and finds a tool only by asking getenv for a library to open.
 * Setting that variable would change the environment that the program sees and passes on. So we
 * answer that one question ourselves, if the variable is unset. */
#include "preload/core/lookup.h"
#include "preload/core/session.h"

#include <dlfcn.h>
#include <errno.h>

typedef char *getenv_function(const char *name);

static getenv_function *_Atomic next_getenv;
static const char *_Atomic own_path;

/* What follows `prefix` in `text`, or NULL. Allocators and sanitizers call getenv while they start,
 * so this calls nothing. */
static const char *after(const char *prefix, const char *text) {
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

static char *search_environment(const char *name) {
    for (char **entry = environ; *name && entry && *entry; entry++) {
        const char *rest = after(name, *entry);
        if (rest && *rest == '=')
            return (char *)rest + 1;
    }
    return NULL;
}

__attribute__((constructor)) static void find_next_getenv(void) {
    int saved_errno = errno;
    next_getenv = (getenv_function *)lookup_symbol(RTLD_NEXT, "getenv");
    errno = saved_errno;
}

__attribute__((visibility("default"))) char *exported_getenv(const char *name) __asm__("getenv");

char *exported_getenv(const char *name) {
    getenv_function *next = next_getenv;
    const char *rest = after("NVTX_INJECTION64_PATH", name);
    if (!next)
        next = search_environment;
    if (!rest || *rest || config.host == HOST_OFF)
        return next(name);
    char *value = next(name);
    Dl_info self;
    if (!value && !own_path && dladdr(&next_getenv, &self))
        own_path = self.dli_fname;
    return value ? value : (char *)own_path;
}
