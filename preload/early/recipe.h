/* What the plan says to do early in this process. schema/early.h has the form of its file. */
#pragma once

#include "preload/early/driver.h"
#include "preload/early/images.h"
#include "schema/early.h"

#include <stddef.h>

struct recipe {
    const char *driver;
    const char *device; /* or NULL */
    CUdevice ordinal;
    struct awaited {
        enum stage stage;
        unsigned count;
        const char *name;
    } * awaited;
    size_t awaited_count;
    struct module {
        struct image_place place;
        const char *options;
        const char **kernels;
        size_t kernel_count;
        const void *image;         /* once it is found */
        bool is_due;               /* it is found, and has yet to be loaded */
        CUlibrary _Atomic library; /* from when it is loaded until the program has it */
    } * modules;
    size_t module_count;
};

extern struct recipe recipe;

/* False if the file has none for a process with this identity. */
bool recipe_read(const char *path, const char *identity);

/* Whether the program has got past all that the recorded run did before this stage. */
bool recipe_allows(enum stage stage);
