#include "preload/early/driver.h"

#include "common/machine.h"
#include "preload/early/say.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER_FILE "libcuda.so.1"

struct driver driver;
static void *opened;

lookup_function *driver_system_lookup(void) {
    static lookup_function *_Atomic found;
    if (!found)
        found = (lookup_function *)dlvsym(RTLD_NEXT, "dlsym", MACHINE_OLDEST_GLIBC);
    return found;
}

void *driver_if_loaded(void) {
    static void *_Atomic library;
    if (!library)
        library = dlopen(DRIVER_FILE, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        dlerror();
    return library;
}

/* cuDriverGetVersion gives only the CUDA version. The library's file is named after the release. */
char *driver_open(void) {
    void *library = opened = dlopen(DRIVER_FILE, RTLD_NOW);
    if (library) {
#define X(member, name, suffix, version)                                                           \
    driver.member = driver_system_lookup()(library, #name suffix);
        DRIVER_FUNCTIONS(X)
#undef X
    }
    dlerror();
    int version;
    Dl_info info;
    char *path = DRIVER_OK(version, &version) && dladdr((void *)driver.version, &info)
                     ? realpath(info.dli_fname, NULL)
                     : NULL;
    char *text = NULL;
    if (path && asprintf(&text, "%d %s", version, basename(path)) < 0)
        text = NULL;
    if (text)
        say_make_plain(text);
    free(path);
    return text;
}

void driver_close(void) {
    driver = (struct driver){0};
    if (opened)
        dlclose(opened);
}

char *driver_describe_device(CUdevice device) {
    char name[128] = "";
    char *text;
    if (!DRIVER_OK(device_name, name, sizeof name - 1, device) ||
        asprintf(&text, "%d %s", device, name) < 0)
        return NULL;
    say_make_plain(text);
    return text;
}
