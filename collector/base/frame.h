#pragma once

#include <stdint.h>

/* A place in native code, which has at most an object, or in a script, which has a file. It has no
 * padding, and equal strings are at one address, so frames can be compared as bytes. */
struct frame {
    const char *object;
    const char *function;
    const char *file;
    uint64_t address; /* in the object, or the script's line */
};
