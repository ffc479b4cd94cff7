/* NVTX ranges, library loads and compiles. One that is open is a row with no duration, so nothing
 * else has to be kept for a collector that takes over. */
#pragma once

#include "collector/ingest/store.h"

void intervals_begin(struct store *store, uint32_t tid, const struct record_interval *record,
                     int64_t start_ns, uint32_t stack);
void intervals_end(struct store *store, const struct record_interval *record, int64_t end_ns);
