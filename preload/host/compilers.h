/* Compilers that the program calls as libraries. They may call the driver, and that is traced. */
#pragma once

#include <stdint.h>

/* Returns what compile_end needs. */
uint64_t compile_begin(const char *name);
void compile_end(uint64_t key);

/* The body of a wrapper, in which `id` is the call's. */
#define COMPILE(real_call)                                                                         \
    ({                                                                                             \
        uint64_t key = compile_begin(hooks[id - 1].family);                                        \
        int status = (real_call);                                                                  \
        compile_end(key);                                                                          \
        status;                                                                                    \
    })
