/* Wrappers of the C library's functions for the environment. */
#include "preload/early/driver.h"
#include "preload/early/settings.h"
#include "preload/early/worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { GETENV, SETENV, UNSETENV, PUTENV, CLEARENV, FUNCTION_COUNT };

static void *_Atomic next[FUNCTION_COUNT];

/* Not left for the first call, which may be in a new child, where the loader's lock is held. */
__attribute__((constructor(101))) static void find_next(void) {
    static const char names[FUNCTION_COUNT][12] = {"getenv", "setenv", "unsetenv", "putenv",
                                                   "clearenv"};
    int saved_errno = errno;
    for (int i = 0; i < FUNCTION_COUNT; i++)
        next[i] = driver_system_lookup()(RTLD_NEXT, names[i]);
    errno = saved_errno;
}

static char *look_up(const char *name) {
    char **frozen = settings_note_reading(name);
    if (frozen || !next[GETENV])
        return settings_search(frozen ? frozen : environ, name);
    return ((__typeof__(getenv) *)next[GETENV])(name);
}

EXPORTED char *getenv(const char *name) {
    return look_up(name);
}

EXPORTED char *secure_getenv(const char *name) {
    int saved_errno = errno;
    bool is_secure = getauxval(AT_SECURE);
    errno = saved_errno;
    return is_secure ? NULL : look_up(name);
}

/* Another library's constructor may call one of these before ours has run. */
static void *begin_change(int function) {
    if (!next[function])
        find_next();
    settings_change_begin();
    return next[function];
}

static int end_change(const char *name, int result) {
    int saved_errno = errno;
    settings_change_end(result == 0 ? name : NULL);
    worker_start_if_due();
    errno = saved_errno;
    return result;
}

#define CHANGE(function, index, name, ...)                                                         \
    end_change(name, ((__typeof__(function) *)begin_change(index))(__VA_ARGS__))

EXPORTED int setenv(const char *name, const char *value, int overwrite) {
    return CHANGE(setenv, SETENV, name, name, value, overwrite);
}

EXPORTED int unsetenv(const char *name) {
    return CHANGE(unsetenv, UNSETENV, name, name);
}

EXPORTED int putenv(char *entry) {
    return CHANGE(putenv, PUTENV, entry, entry);
}

EXPORTED int clearenv(void) {
    return CHANGE(clearenv, CLEARENV, NULL, );
}
