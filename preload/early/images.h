/* Device code that lies in the executable or a library, and so can be found again in a later run.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { OBJECT_ID_BYTES = 72 };

struct image_place {
    char object[OBJECT_ID_BYTES]; /* its build id, or if it has none a hash of its layout */
    uintptr_t offset;
};

/* False unless the image is one that the program can't have changed since it was loaded. `file`
 * is given the object's name, without its folder. */
bool image_locate(const void *image, struct image_place *place, const char **file);

/* The image, whose object then stays loaded, or NULL if the process doesn't have that yet. */
const void *image_find(const struct image_place *place);

/* These change whenever an object is loaded, or unloaded. */
struct object_counts {
    unsigned long long loads;
    unsigned long long unloads;
} image_count_objects(void);
