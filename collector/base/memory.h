/* libiberty's allocators (xmalloc, xstrdup, xasprintf), which exit when memory runs out. */
#pragma once

#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#define HAVE_DECL_ASPRINTF 1
#define HAVE_DECL_VASPRINTF 1
#include <libiberty/libiberty.h>

/* Makes room for one more element in an array that grows by doubling, and yields its address. */
#define ARRAY_APPEND(array, count)                                                                 \
    ((array) = array_grow(array, count, sizeof *(array)), &(array)[(count)++])

static inline void *array_grow(void *array, size_t count, size_t element_bytes) {
    if (count & (count - 1))
        return array;
    return xrealloc(array, (count ? count * 2 : 1) * element_bytes);
}

static inline int starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline int ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}
