/* The two ways to find the main loop. Each fills in the passes' times and events, and returns how
 * many launches those hold. */
#pragma once

#include "collector/analysis/analysis.h"

/* A finer loop is taken in place of the one around it, if it has this many times the passes. */
enum { MUCH_FINER = 20 };

size_t loop_from_ranges(struct analysis *analysis);
size_t loop_from_sequence(struct analysis *analysis);
