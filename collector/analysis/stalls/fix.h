/* Advice on time in the passes after the first. It goes by a cost's cause, subject and stack. */
#pragma once

#include "collector/analysis/analysis.h"

/* For a cost in the pass with this number, which may be 0. NULL if none is known. */
const char *fix_for_stall(struct analysis *analysis, const struct cost *cost, int64_t pass);

/* For work that every pass does. Never NULL. */
const char *fix_for_repeats(struct analysis *analysis, const struct cost *cost, bool is_same_work);
