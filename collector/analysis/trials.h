/* Autotuning: which calls are trials, and what they cost. */
#pragma once

#include "collector/analysis/analysis.h"

/* Marks those beneath a tuner that is known by name. */
void trials_mark_named(struct analysis *analysis);

/* Marks those among a run of events that steady passes lack. */
void trials_mark_timed(struct analysis *analysis, size_t first, size_t end);

/* Adds their costs, and adds their time to what is `measured` and `busy`. */
void trials_explain(struct analysis *analysis);
