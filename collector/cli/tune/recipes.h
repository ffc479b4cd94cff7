/* From the notes that a run's processes took to the recipes for an early start. schema/early.h has
 * the form of both. */
#pragma once

#include "collector/cli/tune/page_cache.h"

struct recipes {
    char *text;      /* empty if no process may start early */
    char *hindrance; /* why some process may not, or may do only a part, or NULL */
    size_t processes;
    size_t contexts;
    size_t modules;
    size_t kernels;
};

/* Also adds the files that the processes had mapped. */
struct recipes recipes_draw(const char *folder, struct needed_files *files);
void recipes_free(struct recipes *recipes);
