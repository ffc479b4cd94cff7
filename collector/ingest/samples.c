#include "collector/ingest/samples.h"

#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/observe/tree/watcher.h"
#include "collector/store/events.sql.h"
#include "collector/store/process.sql.h"
#include "common/peer.h"
#include "common/ticks.h"

#include <unistd.h>

enum { ROWS_MAX = 200000, HELD_MAX = 4096, WARM_OPS = 20, SEARCH_PAUSE_US = 2000 };

/* A program is warm some calls and some time after its last cold work, or else long after it. */
#define WARM_AFTER_NS INT64_C(500000000)
#define IDLE_AFTER_NS INT64_C(20000000000)

#define SAMPLE_DELAY_NS INT64_C(300000000)   /* by when the sampler has given us one */
#define WATCHER_DELAY_NS INT64_C(1000000000) /* and the watcher its first look, if it ever will */

static bool may_watcher_be_starting(const struct samples *samples) {
    return samples->watcher.pid && clock_read_ns(CLOCK_MONOTONIC) < samples->watcher_due_ns &&
           peer_inspect(samples->watcher.pid, NULL) == PEER_RUNNING;
}

/* A watcher that has only just been started may have no log yet. */
static void find_log(struct samples *samples) {
    struct watcher_name *watcher = &samples->watcher;
    if (samples->log.header || !watcher->pid)
        return;
    if (log_attach(&samples->log, watcher->pid, watcher->token))
        watcher_tell_traced(&samples->log, samples->pid);
    else if (!may_watcher_be_starting(samples))
        watcher->pid = 0;
}

static bool has_watcher_looked(const struct log *log) {
    return log->header && log->header->seen_ns > log->header->exec_ns;
}

/* On a busy machine a short program may be over first, and would have no account of its start. */
static void await_watcher(struct samples *samples) {
    while (!has_watcher_looked(&samples->log) && may_watcher_be_starting(samples)) {
        usleep(SEARCH_PAUSE_US);
        find_log(samples);
    }
}

void samples_start(struct samples *samples, struct reader *reader, int memory_fd) {
    *samples = (struct samples){.origin_monotonic_ns = reader->spool->origin.monotonic_ns};
    if (!reader->spool->wants_samples || reader->pids_are_foreign)
        return;
    samples->sampler = sampler_start(reader->spool, memory_fd);
    samples->watcher = reader->spool->watcher;
    samples->watcher_due_ns = clock_read_ns(CLOCK_MONOTONIC) + WATCHER_DELAY_NS;
    samples->pid = reader->spool->pid;
    find_log(samples);
}

static void store(struct samples *samples, struct ingest *ingest, const struct sample *sample) {
    static const char *const states[] = {
        [STATE_RUNNING] = "running", [STATE_DISK] = "disk",         [STATE_ASLEEP] = "asleep",
        [STATE_WAITING] = "waiting", [STATE_COMPILER] = "compiler",
    };
    int64_t start_ns = sample->start_ns - samples->origin_monotonic_ns;
    int64_t duration_ns = sample->end_ns - sample->start_ns;
    threads_see(&ingest->threads, sample->tid, start_ns, start_ns + duration_ns);
    if (samples->rows == ROWS_MAX)
        debug_log("ingest", "%d samples are stored, and no more will be", ROWS_MAX);
    if (samples->rows++ >= ROWS_MAX || ingest->store.rows_until_ns != UNKNOWN)
        return;
    uint32_t stack = stacks_store_frames(&ingest->stacks, sample->frames, sample->frame_count);
    sql_sample_add(ingest->db, ingest->process, sample->tid, start_ns, duration_ns, sample->count,
                   states[sample->state], sample->detail,
                   sample->loading < 0 ? UNKNOWN : sample->loading, sample->faults,
                   id_or_unknown(stack), sample->queued_ns,
                   sample->collects ? sample->collects - 1 : UNKNOWN);
}

struct keeping {
    struct samples *samples;
    struct ingest *ingest;
};

static void keep(void *argument, const struct sample *sample) {
    const struct keeping *keeping = argument;
    store(keeping->samples, keeping->ingest, sample);
}

static void release_paused(struct samples *samples, struct ingest *ingest, int64_t until_ns) {
    ingest->pauses.origin_ns = samples->origin_monotonic_ns;
    pauses_release(&ingest->pauses, until_ns, samples->held, samples->held_count, keep,
                   &(struct keeping){samples, ingest});
}

static void release_held(struct samples *samples, struct ingest *ingest) {
    int64_t cold_ns = ingest->cold_ns + samples->origin_monotonic_ns;
    size_t kept = 0;
    size_t dropped = samples->held_count >= HELD_MAX ? HELD_MAX / 2 : 0;
    for (const struct sample *held = samples->held + dropped;
         samples->held && held < samples->held + samples->held_count; held++)
        if (held->start_ns > cold_ns + WARM_AFTER_NS)
            samples->held[kept++] = *held;
        else if (held->tid && held->end_ns > cold_ns - IDLE_AFTER_NS)
            store(samples, ingest, held);
    samples->held_count = kept;
}

static void note_reach(struct samples *samples, struct ingest *ingest) {
    static const struct {
        const char *words;
        int64_t native_stacks;
    } reaches[] = {
        [REACH_OFF] = {"off", UNKNOWN},
        [REACH_UNTRIED] = {"no native stacks yet", false},
        [REACH_REFUSED] = {"no native stacks: the system refuses perf_event_open", false},
        [REACH_USER_CODE] = {"user code only", true},
        [REACH_FULL] = {"full", true},
    };
    enum reach reach = samples->sampler ? sampler_reach(samples->sampler) : REACH_OFF;
    if (reach == samples->reach)
        return;
    samples->reach = reach;
    debug_log("observe", "sampling of the host: %s", reaches[reach].words);
    sql_process_put_fact(ingest->db, ingest->process, "host_sampling", reaches[reach].words);
    sql_process_set_sampling(ingest->db, ingest->process, reaches[reach].native_stacks,
                             reach == REACH_REFUSED);
}

void samples_drain(struct samples *samples, struct ingest *ingest) {
    note_reach(samples, ingest);
    if (!samples->sampler)
        return;
    int64_t quiet_ns =
        clock_read_ns(CLOCK_MONOTONIC) - samples->origin_monotonic_ns - ingest->cold_ns;
    bool is_warm =
        ingest->ops_since_cold >= WARM_OPS && ingest->last_op_ns - ingest->cold_ns > WARM_AFTER_NS;
    sampler_set_sparse(samples->sampler,
                       samples->rows >= ROWS_MAX || quiet_ns > IDLE_AFTER_NS || is_warm);
    find_log(samples);
    if (is_warm || quiet_ns < WARM_AFTER_NS) /* one that makes no calls says nothing of the job */
        watcher_tell_warmth(&samples->log, is_warm);

    size_t count;
    struct sample *taken = sampler_take(samples->sampler, &count);
    for (size_t i = 0; i < count; i++)
        if (taken[i].is_sparse)
            *ARRAY_APPEND(samples->held, samples->held_count) = taken[i];
        else
            store(samples, ingest, &taken[i]);
    free(taken);
    release_paused(samples, ingest, ingest->cold_ns + quiet_ns - SAMPLE_DELAY_NS);
    if (samples->held_count >= HELD_MAX ||
        (samples->held_count && samples->held[0].start_ns - samples->origin_monotonic_ns <=
                                    ingest->cold_ns + WARM_AFTER_NS))
        release_held(samples, ingest);
}

void samples_finish(struct samples *samples, struct ingest *ingest) {
    if (samples->sampler)
        sampler_stop(samples->sampler);
    await_watcher(samples);
    samples_drain(samples, ingest);
    release_paused(samples, ingest, INT64_MAX);
}

void samples_free(struct samples *samples) {
    if (samples->sampler)
        sampler_free(samples->sampler);
    free(samples->held);
    log_close(&samples->log);
}
