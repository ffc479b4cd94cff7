/* How a pair's kernels were launched differently. */
#pragma once

#include "collector/analysis/compare/kernels.h"

/* What differs between the costliest shape before and that shape after, or else the costliest
 * after: "grid 64 -> 128, registers 32 -> 40". To free, and NULL if nothing does. */
char *differences_describe(struct compared_kernel *const pair[2]);
