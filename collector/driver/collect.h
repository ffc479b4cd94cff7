/* Draining a spool into its trace. Failures are left in the trace's db->error. */
#pragma once

#include "collector/base/db.h"
#include "collector/ingest/reader.h"
#include "collector/ingest/samples.h"

/* Follows the program until it has ended, and finishes the trace. The caller starts `samples`, and
 * frees them afterwards. */
struct collection *collect_live(struct db *trace, struct reader *reader, struct samples *samples);

/* With many kernels this takes a while, which the program need not wait for. `work` may be NULL. */
void collect_free(struct collection *work);

/* Finishes the trace of a program that has ended, from wherever its collector had got to. */
void collect_remains(struct db *trace, struct reader *reader);

/* What there is to say about a finished trace's lost records, to free, or NULL. */
char *collect_describe_losses(struct db *trace);
