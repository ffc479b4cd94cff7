#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* A seeded generator (xorshift), so that a property test that fails will fail again. */
static inline uint64_t next_random(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

static inline void assert_and_free(char *actual, const char *expected) {
    assert_string_equal(actual, expected);
    free(actual);
}
