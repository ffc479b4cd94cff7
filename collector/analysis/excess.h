/* Time that no phase explains: a cold pass set against a steady one, call by call, and the set-up
 * before the loop. */
#pragma once

#include "collector/analysis/analysis.h"

/* Needs the measured costs, settled, and the passes. */
void excess_explain(struct analysis *analysis);
