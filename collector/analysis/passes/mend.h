/* Passes are cut so many calls before their anchors. A pass that tunes or compiles first makes more
 * calls than that, and so leaves some with the pass before. */
#pragma once

#include "collector/analysis/analysis.h"

/* Gives those back. */
void passes_mend(struct analysis *analysis);
