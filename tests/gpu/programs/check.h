#pragma once

#include <stdio.h>
#include <stdlib.h>

/* For the runtime's calls and the driver's alike. */
#define CHECK(call)                                                                                \
    do {                                                                                           \
        int error = (int)(call);                                                                   \
        if (error) {                                                                               \
            fprintf(stderr, "%s failed with %d\n", #call, error);                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
