/* The collector's life: drain the spool into the trace until the program has ended. */
#pragma once

#include "collector/ingest/reader.h"

/* Fills the empty file at `trace_path`. Returns false if the trace could not be finished. Either
 * way, anything that the user should hear is left in the spool's message. */
bool collect_trace(struct reader *reader, const char *trace_path);
