/* Several traces as one, on one clock. A process that more than one of them has counts once. */
#pragma once

#include "collector/base/db.h"

enum merge_depth {
    MERGE_EVERYTHING,
    MERGE_SUMMARIES, /* no single launches, copies or calls */
    MERGE_BRIEF,     /* only what the usual text of a report needs; see also unread.h */
};

/* Copies the traces into `into`, a new one, which is of no use after a failure. Its error then
 * names the file and the cause. A terminal is shown the progress. */
bool merge_traces(struct db *into, char *const *paths, size_t count, enum merge_depth depth);
