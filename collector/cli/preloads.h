/* Our libraries, and their place in LD_PRELOAD. */
#pragma once

#include <stdbool.h>

/* The absolute path, to free, of the one with this name that belongs to this executable, or NULL.
 */
char *preloads_find(const char *name);

/* Says on stderr if a path can't be preloaded. */
bool preloads_can_add(const char *path);

void preloads_add(const char *path);
