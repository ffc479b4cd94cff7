/* Work that only some passes add looks like an outer loop's. These are the signs that it is not.
 * Both take a finer loop, and which of its laps have an anchor of the coarser one. */
#pragma once

#include "collector/analysis/catalog.h"
#include "collector/analysis/passes/anchors.h"

enum { OCCASIONAL_SHARE = 4 };

/* An outer loop does its own work between two passes of the inner one. Work that lies within a
 * timed pass is that pass's, as when every tenth step also updates something. */
bool extras_are_timed(const struct sequence *sequence, const struct candidate *fine,
                      const bool *is_marked);

/* Steps that now and then also read a result back, as for a line in a log. */
bool extras_only_read_back(struct catalog *catalog, const struct sequence *sequence,
                           const struct candidate *fine, const bool *is_marked);

/* How many copies a lap makes in a direction, such as "h2d". */
size_t lap_copies(struct catalog *catalog, const struct sequence *sequence,
                  const struct occurrence *lap, const char *direction);
