/* The traces that a command's arguments stand for. Failures are said on stderr. */
#pragma once

#include "collector/ingest/merge.h"

struct inputs {
    char **paths;
    size_t count;
};

/* A folder stands for the traces in it. */
bool inputs_add(struct inputs *inputs, const char *path);

bool inputs_add_newest_here(struct inputs *inputs);

/* The one trace, or a temporary merge of several, in which one named twice counts once.
 * `db` needs db_close either way. */
bool inputs_open(struct inputs *inputs, struct db *db, enum merge_depth depth);

void inputs_free(struct inputs *inputs);
