/* Which samples go into the trace, and when the sampler and the watcher may slow down. */
#pragma once

#include "collector/ingest/ingest.h"
#include "collector/observe/sampler.h"
#include "collector/observe/tree/log.h"

struct samples {
    struct sampler *sampler; /* NULL if there is none */
    int64_t origin_monotonic_ns;
    int64_t rows;
    enum reach reach;    /* as last stored, or 0 */
    struct sample *held; /* sparse ones, in case that cold work or a pause follows */
    size_t held_count;
    struct watcher_name watcher;
    int64_t watcher_due_ns;
    int pid;
    struct log log; /* the watcher's, once it has been found */
};

/* `memory_fd` reads the program's memory, or is negative. */
void samples_start(struct samples *samples, struct reader *reader, int memory_fd);

/* Stores what the sampler has, and sets its rate. */
void samples_drain(struct samples *samples, struct ingest *ingest);

/* Before the ingest is freed, and `samples_free` after. */
void samples_finish(struct samples *samples, struct ingest *ingest);
void samples_free(struct samples *samples);
