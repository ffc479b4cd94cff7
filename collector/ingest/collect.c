#include "collector/ingest/collect.h"

#include "collector/analysis/causes.h"
#include "collector/base/memory.h"
#include "collector/base/trace.h"
#include "collector/ingest/ingest.h"
#include "schema/ticks.h"

#include <errno.h>
#include <stdio.h>

enum { POLL_MS = 10, BUSY_RECORDS = 8192, STEPS_BETWEEN_BEATS = 10000 };

#define CALIBRATION_NS INT64_C(50000000) /* gives the rate of ticks to about 1 in a million */
#define COMMIT_PERIOD_NS INT64_C(500000000)

struct collection {
    struct reader *reader;
    struct db db;
    struct ingest ingest;
    int64_t next_commit_ns;
    int64_t next_analysis_ns;
};

static bool program_is_running(const struct reader *reader) {
    return atomic_load(&reader->spool->state) == SPOOL_RUNNING && reader_program_is_alive(reader);
}

/* A shorter run gets a rougher rate, but the error is still a few nanoseconds by its end. */
static struct timebase calibrate(struct reader *reader) {
    struct clock_anchor origin = reader->spool->origin;
    while (clock_read_ns(CLOCK_MONOTONIC) < origin.monotonic_ns + CALIBRATION_NS &&
           program_is_running(reader))
        spool_wait(reader->spool, SPOOL_RUNNING, POLL_MS);
    struct clock_anchor now = ticks_anchor(reader->spool->ticks_are_tsc);
    return (struct timebase){
        .origin_ticks = origin.ticks,
        .origin_unix_ns = clock_read_ns(CLOCK_REALTIME) - (now.monotonic_ns - origin.monotonic_ns),
        .ns_per_tick = ticks_ns_each(origin, now),
    };
}

static int show_progress(void *spool) {
    atomic_fetch_add_explicit(&((struct spool_header *)spool)->progress, 1, memory_order_relaxed);
    return 0;
}

static int64_t lost_records(const struct collection *work) {
    if (work->reader->damaged)
        return UNKNOWN;
    return (int64_t)(atomic_load(&work->reader->spool->lost_records) & INT64_MAX / 2) +
           work->ingest.join.lost_records;
}

static void analyse(struct collection *work) {
    struct ingest *ingest = &work->ingest;
    int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
    causes_derive(&work->db, ingest->process, ingest->jit_traced);
    ingest->has_new_phases = false;
    int64_t end_ns = clock_read_ns(CLOCK_MONOTONIC);
    work->next_analysis_ns = end_ns + (end_ns - start_ns) * 10; /* draining comes first */
}

static void summarise(struct collection *work, int64_t until_ns) {
    struct ingest *ingest = &work->ingest;
    store_flush(&ingest->store);
    db_run(&work->db,
           "UPDATE t_process SET duration_ns = ?, lost_records = ?, rows_until_ns = ? WHERE id = ?",
           INTS(until_ns, lost_records(work), ingest->store.rows_until_ns, ingest->process), NULL);
}

static void follow_program(struct collection *work) {
    struct spool_header *spool = work->reader->spool;
    struct ingest *ingest = &work->ingest;
    bool settling = false;
    while (db_ok(&work->db) && program_is_running(work->reader)) {
        uint64_t now_ticks = ticks_read(spool->ticks_are_tsc);
        size_t count = reader_drain(work->reader, now_ticks, ingest_record, ingest);
        join_advance(&ingest->join, ingest_time_ns(ingest, now_ticks));

        int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
        if (now_ns >= work->next_commit_ns) {
            summarise(work, ingest_time_ns(ingest, now_ticks));
            /* Once more after new phases, for the warm times and tracer work that follow them. */
            if ((ingest->has_new_phases || settling) && now_ns >= work->next_analysis_ns) {
                settling = ingest->has_new_phases;
                analyse(work);
            }
            db_script(&work->db, "COMMIT; BEGIN");
            work->next_commit_ns = now_ns + COMMIT_PERIOD_NS;
        }
        if (count < BUSY_RECORDS)
            spool_wait(spool, SPOOL_RUNNING, POLL_MS);
    }
}

static void finish(struct collection *work) {
    struct spool_header *spool = work->reader->spool;
    struct ingest *ingest = &work->ingest;
    bool exited = atomic_load(&spool->state) == SPOOL_CLOSING;
    uint64_t end_ticks = exited ? spool->closed_ticks : ticks_read(spool->ticks_are_tsc);
    reader_drain(work->reader, UINT64_MAX, ingest_record, ingest);
    join_advance(&ingest->join, INT64_MAX);
    summarise(work, ingest_time_ns(ingest, end_ticks));
    analyse(work);

    int64_t lost = lost_records(work);
    db_run(&work->db, "UPDATE t_process SET finished = 1, complete = ? WHERE id = ?",
           INTS(exited && lost == 0, ingest->process), NULL);
    db_script(&work->db, "COMMIT");
    if (lost == UNKNOWN)
        snprintf(spool->message, sizeof spool->message, "records were lost to a damaged spool");
    else if (lost > 0)
        snprintf(spool->message, sizeof spool->message, "%lld records were lost", (long long)lost);
}

/* Leaving WAL mode needs the file to ourselves. With a reader in it, a finished copy takes its
 * name, and the reader keeps the old one. */
static void make_one_file(struct db *db, const char *path) {
    db_forget_statements(db);
    sqlite3_busy_timeout(db->handle, 0);
    if (!db_ok(db) ||
        sqlite3_exec(db->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL) == SQLITE_OK)
        return;
    char *copy = string_format("%s.XXXXXX", path);
    int fd = mkstemp(copy);
    if (fd < 0)
        db_fail(db, "cannot create a file beside it: %s", strerror(errno));
    else
        close(fd);
    db_run(db, "VACUUM INTO :path", NULL, TEXTS(copy));
    db_close(db);

    static const char *const suffixes[] = {"-wal", "-shm"};
    for (size_t i = 0; db_ok(db) && i < sizeof suffixes / sizeof *suffixes; i++) {
        char *side = string_format("%s%s", path, suffixes[i]);
        unlink(side);
        free(side);
    }
    if (db_ok(db) && rename(copy, path) != 0)
        db_fail(db, "cannot replace it: %s", strerror(errno));
    if (!db_ok(db) && fd >= 0)
        unlink(copy);
    free(copy);
}

bool collect_trace(struct reader *reader, const char *trace_path) {
    struct spool_header *spool = reader->spool;
    struct collection *work = xcalloc(1, sizeof *work);
    struct db *db = &work->db;
    work->reader = reader;

    if (trace_create(db, trace_path)) {
        sqlite3_progress_handler(db->handle, STEPS_BETWEEN_BEATS, show_progress, spool);
        sqlite3_exec(db->handle, "PRAGMA journal_mode = WAL", NULL, NULL, NULL); /* if it can */
        db_script(db, "BEGIN");
        ingest_init(&work->ingest, db, calibrate(reader), spool->pid, spool->max_trace_bytes);
        follow_program(work);
        finish(work);
        ingest_free(&work->ingest);
        make_one_file(db, trace_path);
    }
    db_close(db);
    bool ok = db_ok(db);
    if (!ok)
        snprintf(spool->message, sizeof spool->message, "%s", db->error);
    free(work);
    return ok;
}
