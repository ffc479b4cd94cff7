/* Allocation that exits when memory runs out: libiberty's xmalloc, xstrdup and concat, and more. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#define HAVE_DECL_ASPRINTF 1
#define HAVE_DECL_VASPRINTF 1
#include <libiberty/libiberty.h>

/* These size their buffer with a parser that misreads %zu, and then crash. */
#pragma GCC poison xasprintf xvasprintf

static inline char *string_vformat(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(strlen(format));
    return text;
}

__attribute__((format(printf, 1, 2))) static inline char *string_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return text;
}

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
