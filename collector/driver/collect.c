#include "collector/driver/collect.h"

#include "collector/analysis/analyse.h"
#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/ingest/checkpoint.h"
#include "collector/ingest/ending.h"
#include "collector/ingest/jit_cache.h"
#include "collector/ingest/watch.h"
#include "collector/store/checkpoint.sql.h"
#include "collector/store/migration.h"
#include "collector/store/process.sql.h"
#include "collector/store/trace.sql.h"
#include "common/ticks.h"

#include <malloc.h>
#include <sys/resource.h>

enum {
    POLL_MS = 10,
    ROUND_RECORDS = 8192, /* few, as chunks are prepared only between rounds */
    STEPS_BETWEEN_BEATS = 10000,
    READER_PATIENCE_POLLS = 20,
};

#define CALIBRATION_NS INT64_C(50000000) /* gives the rate of ticks to about 1 in a million */
#define STEADY_PERIOD_NS INT64_C(10000000000)
#define COMMIT_PERIOD_NS INT64_C(400000000)

struct collection {
    struct reader *reader;
    struct db *db;
    struct ingest ingest;
    struct samples *samples; /* only if it is live */
    struct watch_import watch;
    struct analyser *analyser;
    bool is_live;
    int64_t compiles_seen; /* when the JIT cache was last looked at */
    int64_t next_commit_ns;
    int64_t next_cold_ns;
    int64_t next_steady_ns;
    bool had_new_phases; /* at the last cold analysis */
};

static bool program_is_running(const struct reader *reader) {
    return !atomic_load(&reader->spool->closed_ticks) && reader_program_is_alive(reader);
}

static struct timebase rough_timebase(const struct spool_header *spool) {
    int64_t unix_ns = spool->origin_unix_ns;
    return (struct timebase){spool->origin.ticks,
                             unix_ns >= 0 && unix_ns < INT64_MAX / 2 ? unix_ns : 0,
                             spool->rough_ns_per_tick};
}

/* A shorter run gets a rougher rate, but the error is still a few nanoseconds by its end. */
static struct timebase calibrate(struct reader *reader) {
    struct clock_anchor origin = reader->spool->origin;
    while (clock_read_ns(CLOCK_MONOTONIC) < origin.monotonic_ns + CALIBRATION_NS &&
           program_is_running(reader))
        spool_wait(reader->spool, SPOOL_RUNNING, POLL_MS);
    struct timebase timebase = rough_timebase(reader->spool);
    timebase.ns_per_tick = ticks_ns_each(origin, ticks_anchor(reader->spool->ticks_are_tsc));
    return timebase;
}

static int show_progress(void *spool) {
    atomic_fetch_add_explicit(&((struct spool_header *)spool)->progress, 1, memory_order_relaxed);
    return 0;
}

/* With no WAL, a reader holds up a commit. We wait for it, but the program's exit doesn't. */
static int wait_for_reader(void *argument, int polls) {
    struct spool_header *spool = argument;
    if (polls >= READER_PATIENCE_POLLS && atomic_load(&spool->state) == SPOOL_CLOSING) {
        snprintf(spool->message, sizeof spool->message, "a reader has it locked");
        atomic_store(&spool->state, SPOOL_UNFINISHED);
        spool_wake(spool);
    }
    usleep(POLL_MS * 1000);
    return 1;
}

/* Under a file-size limit, rows stop early enough for the totals and the journal to fit. */
static uint64_t trace_bytes_allowed(const struct spool_header *spool) {
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return spool->max_trace_bytes < limit.rlim_cur / 4 ? spool->max_trace_bytes
                                                       : limit.rlim_cur / 4;
}

static void begin(struct collection *work, struct timebase timebase) {
    struct spool_header *spool = work->reader->spool;
    sqlite3_progress_handler(work->db->handle, STEPS_BETWEEN_BEATS, show_progress, spool);
    ingest_init(&work->ingest, work->db, timebase, spool->pid, trace_bytes_allowed(spool));
    work->watch = watch_import_open(work->db, &work->ingest.stacks);
    work->analyser = analyse_open(work->db, work->ingest.process, work->ingest.store.recent);
}

static int64_t lost_records(const struct collection *work) {
    if (work->reader->damaged || atomic_load(&work->reader->spool->losses_unknown))
        return UNKNOWN;
    return (int64_t)(atomic_load(&work->reader->spool->lost_records) & INT64_MAX / 2) +
           work->ingest.join.lost_records;
}

static void inspect_jit_cache(struct collection *work) {
    struct ingest *ingest = &work->ingest;
    if (work->is_live && ingest->compiles != work->compiles_seen)
        jit_cache_inspect(work->db, ingest->process, work->reader->spool->pid,
                          ingest->timebase.origin_unix_ns);
    work->compiles_seen = ingest->compiles;
}

/* Returns when this may be done again, so that it takes one part of our time in `share`. That
 * is 0 the last time. */
static int64_t draw(struct collection *work, enum conclusions which, int64_t share) {
    int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (which & CONCLUSIONS_COLD)
        inspect_jit_cache(work);
    if (which & CONCLUSIONS_STEADY)
        kernels_store_shape_times(&work->ingest.store.kernels);
    analyse_draw(work->analyser, which);
    if (which & CONCLUSIONS_COLD)
        analyse_start(work->db, (struct until){UNTIL_FIRST_RESULT});
    if (share)
        malloc_trim(0);
    int64_t end_ns = clock_read_ns(CLOCK_MONOTONIC);
    return end_ns + (end_ns - start_ns) * share;
}

/* For whoever reads the trace of a program that runs on. The cold start is drawn once more after
 * the last new phase, for the warm times and the tracer's work that follow it. */
static void refresh_conclusions(struct collection *work, int64_t now_ns) {
    analyse_follow_frames(work->analyser);
    if ((work->ingest.has_new_phases || work->had_new_phases) && now_ns >= work->next_cold_ns) {
        work->had_new_phases = work->ingest.has_new_phases;
        work->ingest.has_new_phases = false;
        work->next_cold_ns = draw(work, CONCLUSIONS_COLD, 10);
    }
    if (now_ns >= work->next_steady_ns)
        work->next_steady_ns =
            STEADY_PERIOD_NS +
            (work->next_steady_ns ? draw(work, CONCLUSIONS_STEADY, 100) : now_ns);
}

static void summarise(struct collection *work, uint64_t until_ticks, int64_t lost) {
    struct ingest *ingest = &work->ingest;
    ingest_flush(ingest);
    struct samples *samples = work->samples;
    if (samples && samples->log.header && !samples->watcher.is_of_command &&
        (ingest->store.rows_until_ns == UNKNOWN || !work->watch.watch))
        watch_import(&work->watch, &samples->log, false);
    uint64_t dropped_ranges = atomic_load(&work->reader->spool->dropped_ranges);
    if (dropped_ranges)
        sql_process_put_count(work->db, ingest->process, "dropped_ranges",
                              (int64_t)(dropped_ranges & INT64_MAX));
    sql_process_set_progress(work->db, ingest->process, ingest_time_ns(ingest, until_ticks), lost,
                             ingest->store.rows_until_ns);
}

/* Until the end, "none lost so far" says nothing about what will be. */
static void commit(struct collection *work, uint64_t now_ticks) {
    checkpoint_save(&work->ingest, work->reader);
    summarise(work, now_ticks, id_or_unknown(lost_records(work)));
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    refresh_conclusions(work, now_ns);
    sql_trace_commit(work->db);
    sql_trace_begin(work->db);
    if (db_ok(work->db)) {
        atomic_store(&work->reader->spool->commits, ++work->reader->commits);
        reader_recycle(work->reader);
    }
    work->next_commit_ns = now_ns + COMMIT_PERIOD_NS;
}

static void follow_program(struct collection *work) {
    struct reader *reader = work->reader;
    struct ingest *ingest = &work->ingest;
    while (db_ok(work->db) && program_is_running(reader)) {
        uint64_t now_ticks = ticks_read(reader->spool->ticks_are_tsc);
        size_t count = reader_drain(reader, now_ticks, ROUND_RECORDS, checkpoint_ingest, ingest);
        bool is_behind = count >= ROUND_RECORDS;
        if (is_behind) /* what is unread must not be taken for late */
            now_ticks = reader->record.head.ticks;
        join_advance(&ingest->join, ingest_time_ns(ingest, now_ticks));
        analyse_follow_calls(work->analyser);
        samples_drain(work->samples, ingest);
        reader_prepare_chunks(reader);
        if (clock_read_ns(CLOCK_MONOTONIC) >= work->next_commit_ns ||
            reader_count_spent(reader) > reader->chunk_count / 16)
            commit(work, now_ticks);
        if (!is_behind)
            spool_wait(reader->spool, SPOOL_RUNNING, POLL_MS);
    }
}

/* `end_ticks` is when a program that didn't exit was last known to run, or 0. */
static void finish(struct collection *work, uint64_t end_ticks) {
    struct reader *reader = work->reader;
    struct ingest *ingest = &work->ingest;
    uint64_t closed_ticks = atomic_load(&reader->spool->closed_ticks);
    while (reader_drain(reader, UINT64_MAX, ROUND_RECORDS, ingest_record, ingest) >=
           ROUND_RECORDS) {
        join_advance(&ingest->join, ingest_time_ns(ingest, reader->record.head.ticks));
        analyse_follow_calls(work->analyser);
    }
    join_advance(&ingest->join, INT64_MAX);
    if (work->is_live)
        samples_finish(work->samples, ingest);

    int64_t lost = lost_records(work);
    end_ticks = closed_ticks ? closed_ticks : end_ticks;
    summarise(work, end_ticks > reader->newest_ticks ? end_ticks : reader->newest_ticks, lost);
    struct figure ending = ending_describe(atomic_load(&reader->spool->ending));
    debug_log("collector", "the program has ended (%s), and %s",
              ending.text[0] ? ending.text : "how is unknown",
              lost ? "records were lost" : "no record was lost");
    sql_process_finish(work->db, ingest->process, closed_ticks && lost == 0, ending.text);
    if (reader->spool->version < SPOOL_VERSION && reader->chunk_count > 0)
        migration_hide_secrets(work->db);
    draw(work, CONCLUSIONS_ALL, 0);
    db_forget_statements(work->db);
    sql_checkpoint_drop(work->db);
    sql_trace_commit(work->db);
}

void collect_free(struct collection *work) {
    if (!work)
        return;
    analyse_close(work->analyser);
    watch_import_close(&work->watch);
    ingest_free(&work->ingest);
    free(work);
}

static struct collection *open_collection(struct db *trace, struct reader *reader) {
    struct collection *work = xcalloc(1, sizeof *work);
    work->reader = reader;
    work->db = trace;
    sql_trace_begin_writing(trace);
    sql_checkpoint_create(trace);
    return work;
}

struct collection *collect_live(struct db *trace, struct reader *reader, struct samples *samples) {
    sqlite3_busy_handler(trace->handle, wait_for_reader, reader->spool);
    struct collection *work = open_collection(trace, reader);
    work->is_live = true;
    work->samples = samples;
    struct ending_watch watch = ending_watch_open(reader);
    begin(work, calibrate(reader));
    work->ingest.threads.pid = watch.stat_fd < 0 ? 0 : reader->spool->pid; /* /proc shows it */
    threads_store_ancestors(&work->ingest.threads, reader->spool->pid_namespace);
    debug_log("collector", "following pid %d, with ticks of %.6f ns", (int)reader->spool->pid,
              work->ingest.timebase.ns_per_tick);
    follow_program(work);
    uint64_t end_ticks = ticks_read(reader->spool->ticks_are_tsc);
    ending_watch_close(watch, reader->spool);
    finish(work, end_ticks);
    return work;
}

void collect_remains(struct db *trace, struct reader *reader) {
    struct collection *work = open_collection(trace, reader);
    struct timebase timebase = rough_timebase(reader->spool);
    if (checkpoint_read_timebase(trace, &timebase) && reader->chunk_count > 0 &&
        timebase.origin_ticks != reader->spool->origin.ticks)
        db_fail(trace, "its spool is from another run");
    begin(work, timebase);
    checkpoint_load(&work->ingest, reader);
    debug_log("collector", "going on from the last commit, with %u chunks of spool",
              reader->chunk_count);
    finish(work, 0);
    collect_free(work);
}

char *collect_describe_losses(struct db *trace) {
    int64_t lost = sql_trace_lost_records(trace);
    if (!db_ok(trace) || lost == 0)
        return NULL;
    return lost == UNKNOWN ? xstrdup("an unknown number of records were lost")
                           : string_format("%lld records were lost", (long long)lost);
}
