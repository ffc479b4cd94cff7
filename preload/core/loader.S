#include "preload/core/loader.inc"

        .text
        stub dlsym, loads_intercept_lookup
        stub dlopen, loads_intercept
