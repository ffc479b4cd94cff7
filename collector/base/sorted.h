/* Arrays that are in order of an int64_t member. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The index of the first element whose member is at least `value`, or else `count`. */
#define SORTED_FIND(array, count, member, value)                                                   \
    ((count) ? sorted_find(&(array)[0].member, count, sizeof *(array), value) : 0)

static inline size_t sorted_find(const int64_t *first, size_t count, size_t stride, int64_t value) {
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        if (*(const int64_t *)((const char *)first + (low + count / 2 - 1) * stride) < value)
            low += count / 2;
    return low + (*(const int64_t *)((const char *)first + low * stride) < value);
}

/* For qsort, where the member comes first. */
static inline int sorted_by_first_value(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}
