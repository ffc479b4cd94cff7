/* The files that were installed with the shim, which are found from where it really lies. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* For one thread at a time. Doesn't look whether the file is there. */
bool installed_path(const char *relative, char path[PATH_MAX]);
