/* NVTX ranges, library loads and compiles. At a commit, one that is open is a row with no duration,
 * so nothing else has to be kept for a collector that takes over. */
#pragma once

#include "collector/ingest/store.h"

enum { RANGES_HELD_MAX = 256 };

/* Most ranges end soon, and are then written once. */
struct intervals {
    struct store *store;
    size_t count;
    struct open_range {
        int64_t key;
        int64_t start_ns;
        uint32_t tid;
        char *text;
    } held[RANGES_HELD_MAX];
};

void intervals_begin(struct intervals *intervals, uint32_t tid,
                     const struct record_interval *record, int64_t start_ns, uint32_t stack);
void intervals_end(struct intervals *intervals, const struct record_interval *record,
                   int64_t end_ns);
void intervals_flush(struct intervals *intervals);
