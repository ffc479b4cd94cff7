/* The executable and libraries in this process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Tells the collector about those loaded since the last time, so it can resolve addresses. */
void objects_record_new(void);

/* In a forked child, whose collector has heard of none. */
void objects_forget(void);

/* Whether an address lies in the shim, once objects_record_new has run. */
bool objects_is_shim(uintptr_t address);

/* Finds the first object whose file name starts with `prefix`. `path` may be NULL. */
bool objects_find_named(const char *prefix, char path[PATH_MAX]);

/* Finds the first object with `part` anywhere in its path. */
bool objects_find_under(const char *part, char path[PATH_MAX]);

bool objects_path_is_named(const char *path, const char *prefix);
