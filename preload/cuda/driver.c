#include "preload/cuda/driver.h"

#include "preload/core/lookup.h"

struct driver driver;

void driver_bind(void) {
    void *library = lookup_loaded(DRIVER_LIBRARY);
    if (!library)
        return;
#define X(member, name, suffix, version) driver.member = lookup_symbol(library, #name suffix);
    DRIVER_FUNCTIONS(X)
#undef X
    hook_resolve_all(library);
}
