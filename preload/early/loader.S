#include "preload/core/loader.inc"

        .text
        stub dlsym, wrappers_intercept_lookup
