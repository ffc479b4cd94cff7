/* One process's records, turned into the rows of a trace. */
#pragma once

#include "collector/ingest/intervals.h"
#include "collector/ingest/join.h"
#include "collector/ingest/reader.h"
#include "collector/ingest/stacks.h"

enum { DEFINITIONS_RECALLED = 512 };

struct timebase {
    uint64_t origin_ticks;
    int64_t origin_unix_ns;
    double ns_per_tick;
};

struct ingest {
    struct db *db;
    int64_t process;
    struct timebase timebase;
    struct store store;
    struct join join;
    struct intervals intervals;
    struct stacks stacks;
    struct keymap definitions; /* by record type and id */
    const struct definition *recalled[DEFINITIONS_RECALLED];
    struct lane *device_lanes; /* for each device, its newest context */
    size_t device_count;
    bool has_new_phases;
    uint32_t timings[TIMING_SOURCE_END];
    bool jit_traced;
    int64_t cold_ns; /* when the newest cold work was recorded */
    int64_t last_op_ns;
    int64_t ops_since_cold;
    int64_t first_touches;
    int64_t compiles; /* by the driver */
    struct {          /* of the call whose records are being read */
        uint32_t tid;
        uint64_t ticks;
        uint64_t own_ticks;
        uint32_t stack;
    } detail;
};

void ingest_init(struct ingest *ingest, struct db *db, struct timebase timebase, int64_t pid,
                 uint64_t max_bytes);
void ingest_free(struct ingest *ingest);

/* A record_handler, with a struct ingest for its context. */
void ingest_record(void *context, uint32_t tid, const union record *record);

int64_t ingest_time_ns(const struct ingest *ingest, uint64_t ticks);
