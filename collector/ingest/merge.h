/* Several traces as one. Their clocks are aligned by the time of day at which each began. */
#pragma once

#include "collector/base/db.h"

enum merge_depth { MERGE_EVERYTHING, MERGE_SUMMARIES /* no rows of single launches or calls */ };

/* Copies the traces into `into`, a new one. On failure its error names the file and the cause. */
bool merge_traces(struct db *into, char *const *paths, size_t count, enum merge_depth depth);
