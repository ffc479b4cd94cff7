#include "collector/observe/sampler.h"

#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/observe/abridge.h"
#include "collector/observe/followed.h"
#include "common/ticks.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>

enum { SLOWDOWN_MAX = 16, DULL_SLOWDOWN = 4, DOUBTS_MAX = 3 };

/* So many times as long passes between searches as in one. A warm program may save up a few, as
 * with hundreds of threads a stall could be over before the next. */
enum { SEARCH_SHARE = 4, WARM_SEARCH_SHARE = 50, SEARCHES_SAVED = 3 };

#define RATE_KEPT_NS INT64_C(10000000)
#define DULL_NS INT64_C(100000000)
#define HELPER_IDLE_NS INT64_C(100000000)

static struct followed *find(struct sampler *sampler, int tid, size_t from) {
    for (size_t i = from; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++)
        if (sampler->threads[i].task.tid == tid)
            return &sampler->threads[i];
    return NULL;
}

/* A request's own thread may compile for a long time before its first call. It has run for some
 * time by now, which was the time that no other thread accounts for. */
static void follow_helper(struct sampler *sampler, struct followed *helper, int tid, int64_t now_ns,
                          int64_t unseen_ns) {
    followed_stop(sampler, helper);
    if (!followed_start(sampler, helper, tid, now_ns))
        return;
    debug_log("observe", "following thread %d, which runs while the callers wait", tid);
    helper->until_ns -= MIN(unseen_ns, task_read_times(&helper->task).running_ns);
    for (struct listed_thread each = {0};
         remote_next_python_thread(&sampler->remote, &sampler->spool->python, &each);)
        if (each.tid == tid)
            helper->entry.python = each.python;
    helper->entry.stack_top = helper->entry.python.pthread;
}

/* The processor time that other threads than those followed have had since the last round. One call
 * tells that, so a warm program's threads are searched only when some are at work. */
static int64_t measure_unseen_ns(struct sampler *sampler) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(sampler->spool->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    int64_t used_ns = used.tv_sec * 1000000000 + used.tv_nsec;
    int64_t unseen_ns = used_ns - sampler->used_ns - sampler->seen_ns;
    sampler->used_ns = used_ns;
    sampler->seen_ns = 0;
    return MAX(MIN(unseen_ns, sampler->period_ns), 0);
}

static void search_for_helpers(struct sampler *sampler, int64_t now_ns, int64_t unseen_ns) {
    int tids[HELPERS_MAX];
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    size_t count = procfs_running_threads(sampler->spool->pid, tids, HELPERS_MAX);
    int64_t took_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    int64_t idle_ns = MIN((now_ns - sampler->busy_ns) / WAIT_PRECISION, HELPER_IDLE_NS);
    int64_t rest_ns = took_ns * WARM_SEARCH_SHARE;
    sampler->next_search_ns =
        sampler->is_sparse
            ? MAX(sampler->next_search_ns, now_ns - SEARCHES_SAVED * rest_ns) + rest_ns
            : now_ns + took_ns * SEARCH_SHARE + idle_ns;
    for (size_t i = 0; i < count; i++) {
        struct followed *idlest = &sampler->threads[SPOOL_THREADS_MAX];
        for (struct followed *each = idlest;
             each < sampler->threads + SPOOL_THREADS_MAX + HELPERS_MAX; each++)
            if (idlest->task.tid && (!each->task.tid || each->ran_ns < idlest->ran_ns))
                idlest = each;
        bool has_room = !idlest->task.tid || now_ns - idlest->ran_ns > 2 * sampler->period_ns;
        if (has_room && !find(sampler, tids[i], 0))
            follow_helper(sampler, idlest, tids[i], now_ns, unseen_ns);
    }
}

/* A thread that was a helper keeps what it has. */
static void follow_named(struct sampler *sampler, size_t index, int64_t now_ns) {
    struct followed *followed = &sampler->threads[index];
    int tid = (int)atomic_load(&sampler->spool->threads[index].tid);
    if (tid == followed->task.tid)
        return;
    followed_stop(sampler, followed);
    struct followed *helper = tid ? find(sampler, tid, SPOOL_THREADS_MAX) : NULL;
    if (helper) {
        *followed = *helper;
        helper->task.tid = 0;
    } else if (tid && !followed_start(sampler, followed, tid, now_ns) && errno == ENOENT) {
        sampler->spool->threads[index] = (struct spool_thread){0};
    }
}

/* What a round of looks found. */
struct round {
    bool is_any_busy;
    bool is_caller_busy;
    bool is_caller_waiting;
    bool is_any_running;
    bool is_any_unknown;     /* it runs, and its frames don't say why */
    bool has_helper_changed; /* one is new or has ended, so its time passes for unseen */
};

/* Each sample interrupts the program, and in a long import or compile it tells nothing new. Up to a
 * tenth of the looks at a running script miss its outer frames, so it takes a few to end that. */
static void follow_dullness(struct sampler *sampler, struct round round, int64_t now_ns) {
    int64_t passed_ns = now_ns - sampler->round_ns;
    sampler->round_ns = now_ns;
    if (!round.is_any_running)
        return;
    sampler->doubts = round.is_any_unknown ? sampler->doubts + 1 : 0;
    if (sampler->doubts == DOUBTS_MAX && sampler->dull_ns >= DULL_NS)
        sampler->next_rate_ns = 0;
    sampler->dull_ns = sampler->doubts < DOUBTS_MAX ? sampler->dull_ns + passed_ns : 0;
}

static void consider_search(struct sampler *sampler, struct round round, int64_t now_ns) {
    int64_t unseen_ns = measure_unseen_ns(sampler);
    if (round.has_helper_changed && sampler->is_sparse)
        unseen_ns = 0; /* a warm program has few searches to spend */
    bool is_other_busy = !round.is_caller_busy && unseen_ns * 4 >= sampler->period_ns;
    bool is_wait_unexplained = round.is_caller_waiting && !round.is_any_busy && !sampler->is_sparse;
    if (round.is_any_busy)
        sampler->busy_ns = now_ns;
    sampler->unseen_ns = unseen_ns + (is_other_busy ? sampler->unseen_ns : 0);
    if ((is_other_busy || is_wait_unexplained) && now_ns >= sampler->next_search_ns) {
        search_for_helpers(sampler, now_ns, sampler->unseen_ns);
        sampler->unseen_ns = 0;
    }
}

static void look_at_all(struct sampler *sampler, int64_t now_ns) {
    struct round round = {0};
    for (size_t i = 0; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++) {
        struct followed *followed = &sampler->threads[i];
        bool is_named = i < SPOOL_THREADS_MAX;
        if (is_named)
            follow_named(sampler, i, now_ns);
        if (!followed->task.tid)
            continue;
        struct spool_thread *entry = is_named ? &sampler->spool->threads[i] : &followed->entry;
        bool is_new = !followed->looked_ns;
        int state = followed_is_due(sampler, followed, now_ns)
                        ? followed_look(sampler, followed, entry)
                        : (int)followed->run.state;
        bool is_busy = state == STATE_RUNNING || state == STATE_COMPILER;
        round.has_helper_changed |= !is_named && (is_new || state < 0);
        round.is_any_busy |= is_busy;
        round.is_caller_busy |= is_named && is_busy;
        round.is_caller_waiting |= is_named && state == STATE_WAITING;
        round.is_any_running |= state == STATE_RUNNING;
        round.is_any_unknown |=
            state == STATE_RUNNING && !abridge_has_activity(&sampler->traits, &followed->run);
        if (state == STATE_COMPILER)
            followed->ran_ns = now_ns;
        if (state < 0 || (!is_named && now_ns - followed->ran_ns > HELPER_IDLE_NS))
            followed_stop(sampler, followed);
    }
    follow_dullness(sampler, round, now_ns);
    consider_search(sampler, round, now_ns);
}

/* Unwinding takes time, so the more threads run, the less often each is sampled. */
static void choose_rate(struct sampler *sampler, int64_t now_ns) {
    if (now_ns < sampler->next_rate_ns)
        return;
    sampler->next_rate_ns = now_ns + RATE_KEPT_NS;
    if (sampler->is_sparse != sampler->wants_sparse)
        debug_log("observe", sampler->is_sparse
                                 ? "cold work again, so sampling speeds up"
                                 : "the program is warm or idle, so sampling slows down");
    sampler->is_sparse = sampler->wants_sparse;
    int64_t running = 0;
    for (size_t i = 0; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++) {
        struct followed *followed = &sampler->threads[i];
        running += followed->task.tid && followed->run.state == STATE_RUNNING;
    }
    int64_t slowdown = running <= 2 ? 1 : running < SLOWDOWN_MAX ? running : SLOWDOWN_MAX;
    slowdown = MAX(slowdown, sampler->dull_ns >= DULL_NS ? DULL_SLOWDOWN : 1);
    int64_t period_ns = sampler->is_sparse ? SPARSE_PERIOD_NS : PERIOD_NS * slowdown;
    for (size_t i = 0; period_ns != sampler->period_ns && i < SPOOL_THREADS_MAX + HELPERS_MAX; i++)
        if (sampler->threads[i].task.tid)
            perf_set_period(&sampler->threads[i].perf, period_ns);
    sampler->period_ns = period_ns;
}

static void *sample_regularly(void *argument) {
    struct sampler *sampler = argument;
    prctl(PR_SET_TIMERSLACK, 1000);
    sampler->unwinder = unwinder_open(sampler->spool->pid, &sampler->strings);
    while (!sampler->stopping) {
        int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
        choose_rate(sampler, start_ns);
        look_at_all(sampler, start_ns);
        int64_t spent_ns = clock_read_ns(CLOCK_MONOTONIC) - start_ns;
        int64_t rest_ns = sampler->period_ns - spent_ns;
        if (rest_ns < sampler->period_ns / 3)
            rest_ns = sampler->period_ns / 3;
        syscall(SYS_futex, &sampler->spool->state, FUTEX_WAIT, SPOOL_RUNNING,
                &(struct timespec){.tv_nsec = rest_ns}, NULL, 0);
        if (atomic_load(&sampler->spool->state) != SPOOL_RUNNING)
            break;
    }
    for (size_t i = 0; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++)
        followed_stop(sampler, &sampler->threads[i]);
    unwinder_close(sampler->unwinder);
    return NULL;
}

struct sampler *sampler_start(struct spool_header *spool, int memory_fd) {
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->spool = spool;
    sampler->busy_ns = sampler->round_ns = clock_read_ns(CLOCK_MONOTONIC);
    sampler->reach = REACH_UNTRIED;
    sampler->strings = KEYMAP_OF(char *);
    sampler->traits = KEYMAP_OF(unsigned);
    remote_init(&sampler->remote, memory_fd, &sampler->strings);
    pthread_mutex_init(&sampler->lock, NULL);
    if (pthread_create(&sampler->thread, NULL, sample_regularly, sampler) == 0)
        return sampler;
    free(sampler);
    return NULL;
}

void sampler_set_sparse(struct sampler *sampler, bool sparse) {
    sampler->wants_sparse = sparse;
}

struct sample *sampler_take(struct sampler *sampler, size_t *count) {
    pthread_mutex_lock(&sampler->lock);
    struct sample *samples = sampler->queue;
    *count = sampler->queue_count;
    sampler->queue = NULL;
    sampler->queue_count = 0;
    pthread_mutex_unlock(&sampler->lock);
    return samples;
}

enum reach sampler_reach(struct sampler *sampler) {
    return sampler->reach;
}

void sampler_stop(struct sampler *sampler) {
    if (atomic_exchange(&sampler->stopping, true))
        return;
    spool_wake(sampler->spool);
    pthread_join(sampler->thread, NULL);
}

void sampler_free(struct sampler *sampler) {
    sampler_stop(sampler);
    free(sampler->queue);
    remote_free(&sampler->remote);
    keymap_clear(&sampler->traits, NULL);
    keymap_clear(&sampler->strings, keymap_free_interned);
    free(sampler);
}
