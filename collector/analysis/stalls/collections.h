/* Garbage collections that every pass makes. They slow them all alike, and so are no stall. */
#pragma once

#include "collector/analysis/analysis.h"

/* Stores a finding if there are such, and says whether there are. */
bool collections_judge(struct analysis *analysis);
