/* Opening trace files. On failure, db->error names the cause, and `db` still needs db_close. */
#pragma once

#include "collector/base/db.h"

/* Opens a trace for reading. One of an older format is read through a temporary copy. */
bool trace_open(struct db *db, const char *path);

/* The same, but an older trace keeps its format. This is for what every format has alike. */
bool trace_open_as_it_is(struct db *db, const char *path);

/* Opens a trace for writing, and makes one of an empty file. An older one is brought to today's
 * format. `path` has no link in it. With NULL, makes a temporary one. */
bool trace_open_to_write(struct db *db, const char *path);

/* Replaces all that `db` holds with the trace at `path`, in today's format. */
void trace_copy(struct db *db, const char *path);

/* Lets readers in while it is written, without holding up the writer, where that is safe. */
void trace_allow_readers(struct db *db, const char *path);

/* Makes a trace that nothing writes any more into one file. A reader stands in the way of that, and
 * then a copy takes the trace's name. Returns false, with no error, if that copy would have more
 * than `most_bytes`. */
bool trace_seal(struct db *db, const char *path, int64_t most_bytes);

/* Fails if it has no process yet. */
void trace_require_process(struct db *db);

/* Attaches a trace as `source`. */
void trace_attach(struct db *db, const char *path);

/* What the start of a file says that it is. A trace may be of any format. */
enum trace_likeness { TRACE_MARKED, TRACE_CUT_SHORT, TRACE_FOREIGN /* SQLite */, TRACE_UNLIKE };

enum trace_likeness trace_recognise(const char *path);
