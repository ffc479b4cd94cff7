/* A finding for each cause of stalls that has a known fix. */
#pragma once

#include "collector/analysis/analysis.h"

/* Needs the stalls stored. */
void stall_findings_store(struct analysis *analysis, bool repeats_plans);
