/* A kernel's warm time in each run, from those of its shapes. */
#pragma once

#include "collector/analysis/compare/kernels.h"

/* Fills in the warm time of each run of a pair's two kernels. For a kernel with no pair, the other
 * side is NULL.
 *
 * If nearly all the time is in shapes that every run has, those get the same weights on both sides.
 * Otherwise each run's own mix is taken. A time is unsure if over a fifth of it has no interval. */
void warm_weigh(struct compared_kernel *const pair[2], enum clock clock);
