/* A pass may launch other kernels than usual, as a short last batch does. Counting calls from its
 * anchor then misplaces its ends, and the first or the last pass may have no anchor at all. Its
 * copies and waits still show where it lies, and the statements show whose a kernel is. */
#pragma once

#include "collector/analysis/passes/anchors.h"

/* Moves and adds cuts. Returns the array, which may have moved. */
struct cut *odd_passes_recut(const struct sequence *sequence, const struct candidate *loop,
                             struct cut *cuts, size_t *count);
