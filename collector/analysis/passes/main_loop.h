/* Which of a program's loops is the main one. */
#pragma once

#include "collector/analysis/passes/loop.h"

/* It has no passes if there is none. */
struct loop main_loop_find(struct catalog *catalog, const struct timeline *timeline);

/* Likewise among the calls from this index on, but only a loop whose passes do real work. */
struct loop later_loop_find(struct catalog *catalog, const struct timeline *timeline, size_t from);
