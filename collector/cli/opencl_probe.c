#include "collector/base/memory.h"
#include "collector/cli/probe.h"

#include <dlfcn.h>

enum { PLATFORMS_MAX = 8, PLATFORM_NAME = 0x0902 };

char *probe_opencl_platforms(void) {
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    int (*list)(unsigned, void **, unsigned *) = loader ? dlsym(loader, "clGetPlatformIDs") : NULL;
    int (*ask)(void *, unsigned, size_t, void *, size_t *) =
        loader ? dlsym(loader, "clGetPlatformInfo") : NULL;
    void *platforms[PLATFORMS_MAX];
    unsigned count = 0;
    if (!list || !ask || list(PLATFORMS_MAX, platforms, &count) != 0)
        return NULL;
    char *names = NULL;
    for (unsigned i = 0; i < count && i < PLATFORMS_MAX; i++) {
        char name[256];
        if (ask(platforms[i], PLATFORM_NAME, sizeof name, name, NULL) == 0)
            names = names ? reconcat(names, names, ", ", name, NULL) : xstrdup(name);
    }
    return names;
}
