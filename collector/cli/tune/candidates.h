/* Finding the fixes that are worth measuring, and making what they need. */
#pragma once

#include "collector/cli/tune/tuning.h"

/* All but reading ahead. Those that can't be had are added as dropped. */
bool candidates_find(struct tuning *tuning);

/* Whether a run has enough files for that to be tried. */
bool candidates_may_read_ahead(const struct tuning *tuning);

/* Adds that fix, from a run with the kept ones and a cold page cache. */
bool candidates_add_read_ahead(struct tuning *tuning);

/* Deletes what only dropped fixes need, and readies the rest to be moved. */
void candidates_tidy(struct tuning *tuning);
