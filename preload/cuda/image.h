/* What kind of code an image holds, and how large it is. */
#pragma once

#include "schema/records.h"

#include <stdbool.h>

struct image_facts {
    enum image_kind kind;
    uint64_t bytes;  /* 0 if unknown */
    bool has_printf; /* or malloc, as far as its uncompressed code shows */
    char architectures[RECORD_ARCHITECTURES_BYTES];
};

/* Only for an image that the driver has accepted: the API passes no size to check against. */
struct image_facts image_describe(const void *image);

struct image_facts image_describe_file(const char *path);
