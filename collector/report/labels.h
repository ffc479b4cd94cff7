/* Short names for kernels and call sites. Each function returns a string to free. */
#pragma once

#include "collector/base/db.h"

/* `name` may be NULL. */
char *label_kernel(const char *name, size_t width);

/* A label for each name, such that different names get different labels where there is room. */
char **label_kernels(char *const *names, size_t count, size_t width);

/* "main (app.cu:12)" for the stack's call site, or NULL if it has none. A function that doesn't
 * fit is left out. */
char *label_site(struct db *db, int64_t stack, size_t width);
