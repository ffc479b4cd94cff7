/* What a process's threads did: the calls that the survey kept, the folds between them, the
 * samples, and the profiler's own work. */
#pragma once

#include "collector/analysis/timeline/blocks.h"
#include "collector/analysis/timeline/samples.h"

struct fold {
    struct span span;
    size_t at; /* the index of the call that follows it */
    const struct block *block;
    int64_t launches;
    bool is_trial; /* it lies among the trials of a tuner */
};

struct timeline {
    int64_t origin_ns;     /* when the shim was loaded, which is 0 except in a merged trace */
    int64_t first_call_ns; /* or UNKNOWN */
    int64_t cut_off_ns;    /* when rows stopped at the size limit, or INT64_MAX */
    bool jit_traced;
    bool dropped_ranges;

    struct sources *sources;
    struct position first_row;
    struct position end_row;
    const struct call_key *keys;
    size_t key_count;
    int64_t graph_launches; /* that a graph's launch counts as: the mean of their kernels */
    struct call *calls;     /* by start */
    size_t call_count;
    struct fold *folds;
    size_t fold_count;
    struct blocks blocks;

    struct samples_by_thread samples;
    struct spans overhead;
};

/* Takes the blocks over. */
struct timeline timeline_load(struct catalog *catalog, struct sources *sources,
                              struct blocks blocks);
void timeline_free(struct timeline *timeline);

/* The index of the first call that starts at or after a moment. */
size_t timeline_find(const struct timeline *timeline, int64_t ns);

struct id_range {
    int64_t from;
    int64_t to;
};

/* The rows of so many launches before and after a moment. They are stored nearly in order of time,
 * and have no index on it. */
struct id_range timeline_launches_around(const struct timeline *timeline, int64_t ns,
                                         int64_t before, int64_t after);

/* How many folds come before the call with this index. */
size_t timeline_folds_before(const struct timeline *timeline, size_t index);

/* Reads the calls again, those in folds too, from a little before a moment on. */
void timeline_walk(const struct timeline *timeline, int64_t from_ns,
                   bool (*visit)(void *argument, const struct call *call), void *argument);

/* Whether all the calls of this time are here. */
bool timeline_is_whole(const struct timeline *timeline, struct span span);

/* Those that are not trials, from the call with this index on, and perhaps in the folds too. */
int64_t timeline_launches(const struct timeline *timeline, size_t from, bool with_folds);

/* How long the thread of the call with this index waited for a processor, as far as samples say. */
int64_t timeline_queued_ns(const struct timeline *timeline, size_t call, struct span span);

/* Without the profiler's work. */
int64_t timeline_span_net_ns(struct timeline *timeline, struct span span);
int64_t timeline_net_ns(struct timeline *timeline, const struct call *call);

/* How many launches a call with this key counts as. */
static inline int64_t timeline_weight(const struct timeline *timeline, uint32_t key) {
    const struct call_key *of = &timeline->keys[key];
    return of->kind != IS_LAUNCH ? 0 : of->name == UNKNOWN ? 1 : timeline->graph_launches;
}

static inline bool timeline_is_cut_off(const struct timeline *timeline) {
    return timeline->cut_off_ns != INT64_MAX;
}
