/* The main loop's passes: where each begins, and from which one they are steady. */
#pragma once

#include "collector/analysis/analysis.h"

/* Needs the measured costs, settled. */
void passes_find(struct analysis *analysis);

/* Gives each cost its pass, and writes t_loop and t_pass. */
void passes_store(struct analysis *analysis);
