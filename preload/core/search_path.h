/* Whether it matters to dlopen who calls it. */
#pragma once

#include <stdbool.h>

/* True only if dlopen(path) is sure to do the same for the shim as for the code at `caller`. */
bool search_path_is_shared(const char *path, const void *caller);
