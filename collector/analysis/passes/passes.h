/* The main loop's passes: where each really begins, and what a steady one takes. */
#pragma once

#include "collector/analysis/analysis.h"

/* Needs a settled ledger, and the named trials marked. */
void passes_find(struct analysis *analysis);

/* The loop after `loop`, which must have passes. Its own are numbered on from those, and are the
 * caller's to free. It has none if there is no such loop. */
struct loop passes_find_later(struct analysis *analysis);
