/* Joins what the device tracer reports to the calls that caused it.
 *
 * Calls pass through a ring in the order that they returned. One that expects device records waits
 * there a little, so that its row is written once and a graph's nodes are numbered in their turn.
 * It stays in the ring after that, for a record that comes late. A record may also come before its
 * call has returned, and then it waits for the call. */
#pragma once

#include "collector/ingest/store.h"

struct join_item {
    uint32_t role;
    uint32_t correlation;
    uint32_t joined;
    int64_t time_ns; /* a call's end, or an early record's deadline */
    int64_t kernel;
    struct op op;
};

struct join {
    struct store *store;
    struct entry *ring;
    uint64_t *buckets;    /* by correlation: the newest entry's number, plus 1 */
    uint64_t next;        /* entries are numbered from 0, and never again */
    uint64_t next_stored; /* all before it are stored */
    size_t nodes_held;
    uint32_t newest_evicted; /* correlations, or 0 */
    uint32_t newest_stored;
    bool device_is_traced;
    bool
        uncorrelated[OP_KIND_END]; /* a call came with no correlation while the device was traced */
    struct early *early;
    size_t early_count;
    struct keymap threads;
    struct traced_thread *last_thread;
    uint32_t last_tid;
    int64_t lost_records;
};

void join_init(struct join *join, struct store *store);
void join_free(struct join *join);

/* A call that the program made. `correlation` is 0 if no device record will name it. */
void join_add_call(struct join *join, const struct op *op, uint32_t correlation, int64_t end_ns);

/* Gives a device time or a sample to the launch call with this correlation. False if the ring has
 * none that still lacks one. */
bool join_time_launch(struct join *join, const struct op *device, uint32_t correlation);

/* A kernel or copy as the device saw it. */
void join_add_device_op(struct join *join, const struct op *op, uint32_t correlation,
                        int64_t now_ns);

/* The device tracer's own work, which is taken off the call that it delayed. */
void join_add_tracer_work(struct join *join, uint32_t tid, int64_t start_ns, int64_t duration_ns,
                          int64_t now_ns);

/* What is still waiting, as an array to free. Stores the oldest first, if there is much. */
struct join_item *join_save(struct join *join, size_t *count);

/* Takes that up again, in a new join. False if an item makes no sense. */
bool join_load(struct join *join, const struct join_item *items, size_t count);

/* Stores what has waited long enough. With INT64_MAX, that is everything. */
void join_advance(struct join *join, int64_t now_ns);
