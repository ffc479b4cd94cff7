/* Another preloaded library, which wraps cuInit and finds the real one in the driver itself. */
#include <dlfcn.h>
#include <stdio.h>

const char *neighbour_next(void) {
    void *next = dlsym(RTLD_NEXT, "neighbour_next");
    return !next && dlerror() ? "nothing after the neighbour" : "found itself";
}

int cuInit(unsigned flags) {
    int (*real)(unsigned) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
    puts("the neighbour saw cuInit");
    return real(flags);
}
