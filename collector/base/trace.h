/* Opening trace files. On failure, db->error names the cause, and `db` still needs db_close. */
#pragma once

#include "collector/base/db.h"

/* Makes a trace in an empty file, or in a temporary one if `path` is NULL. */
bool trace_create(struct db *db, const char *path);

/* Opens a trace for reading. */
bool trace_open(struct db *db, const char *path);

/* Whether a file is marked as a trace, of any version. */
bool trace_is_marked(const char *path);
