#include "collector/sampler/sampler.h"

#include "collector/base/memory.h"
#include "collector/sampler/abridge.h"
#include "collector/sampler/perf.h"
#include "collector/sampler/procfs.h"
#include "collector/sampler/remote.h"
#include "schema/ticks.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

enum {
    HELPERS_MAX = 8,
    DEPTH_MAX = 256,
    QUEUE_MAX = 1 << 14,
    SLOWDOWN_MAX = 16,
    STACK_BYTES_MAX = 64 << 20,
    WAIT_PRECISION = 32
};

#define PERIOD_NS INT64_C(500000)
#define SPARSE_PERIOD_NS INT64_C(20000000)
#define RUN_MAX_NS INT64_C(50000000) /* of like samples that are joined */
#define CARRIED_NS INT64_C(50000000) /* how long a stack stands for time in the kernel after it */
#define RATE_KEPT_NS INT64_C(10000000)
#define HELPER_IDLE_NS INT64_C(100000000)
#define LATE_PERIODS 10 /* a look says nothing about what happened longer ago than this */

/* A thread that the shim named, or a helper: one that ran while such a thread waited. */
struct followed {
    struct task task; /* its tid is 0 if the entry is free */
    struct perf perf;
    bool tried_perf;
    int64_t until_ns; /* what is before has been accounted for */
    int64_t ran_ns;
    int64_t changed_ns; /* when it last ran, or began another wait */
    uint64_t seen_load; /* the numbers of loads: a sample may be from before a new one */
    int64_t seen_load_ns;
    uint64_t shown_load;
    uint64_t ended_load;
    int64_t faults;
    struct sample run; /* still growing, if its tid is set */
    struct sample last_native;
    const char *script_function;
    struct task_wait last_wait;
    int64_t next_child_search_ns;
    char compiler[SAMPLE_DETAIL_BYTES];
};

struct sampler {
    struct spool_header *spool;
    pthread_t thread;
    _Atomic bool stopping;
    _Atomic bool wants_sparse;
    const char *_Atomic reach;

    pthread_mutex_t lock; /* guards the next two */
    struct sample *queue;
    size_t queue_count;

    /* The rest is the thread's own. */
    int64_t period_ns;
    int64_t next_rate_ns;
    int64_t next_search_ns;
    int64_t busy_ns; /* when a thread was last at work */
    bool is_sparse;
    bool perf_is_refused;
    struct keymap strings;
    struct keymap traits;
    struct unwinder *unwinder;
    struct remote remote;
    struct snapshot snapshot;
    struct followed threads[SPOOL_THREADS_MAX + HELPERS_MAX];
};

static void publish(struct sampler *sampler, struct sample *run) {
    pthread_mutex_lock(&sampler->lock);
    if (run->tid && sampler->queue_count < QUEUE_MAX)
        *ARRAY_APPEND(sampler->queue, sampler->queue_count) = *run;
    pthread_mutex_unlock(&sampler->lock);
    run->tid = 0;
}

static bool continues(const struct sample *run, const struct sample *next) {
    return run->tid && run->end_ns == next->start_ns && next->end_ns - run->start_ns < RUN_MAX_NS &&
           run->state == next->state && run->loading == next->loading &&
           run->is_sparse == next->is_sparse && strcmp(run->detail, next->detail) == 0 &&
           run->frame_count == next->frame_count &&
           memcmp(run->frames, next->frames, run->frame_count * sizeof *run->frames) == 0;
}

static void account(struct sampler *sampler, struct followed *followed, struct sample *sample,
                    int64_t time_ns) {
    if (time_ns <= followed->until_ns)
        return;
    bool has_slept_on = sample->state != STATE_RUNNING && sample->state == followed->run.state;
    int64_t earliest_ns =
        time_ns - LATE_PERIODS * sampler->period_ns * (has_slept_on ? LATE_PERIODS : 1);
    if (followed->run.tid && followed->run.state != STATE_RUNNING &&
        sample->state == STATE_RUNNING && time_ns - sampler->period_ns > followed->until_ns &&
        followed->until_ns > time_ns - 2 * SPARSE_PERIOD_NS)
        followed->run.end_ns = followed->until_ns =
            time_ns - sampler->period_ns; /* it woke only now */
    sample->start_ns = followed->until_ns > earliest_ns ? followed->until_ns : earliest_ns;
    sample->end_ns = time_ns;
    followed->until_ns = sample->end_ns;
    if (continues(&followed->run, sample)) {
        followed->run.end_ns = sample->end_ns;
        followed->run.count += sample->count;
        followed->run.faults += sample->faults;
    } else {
        publish(sampler, &followed->run);
        followed->run = *sample;
    }
    sample->faults = 0;
}

static void forget(struct sampler *sampler, struct followed *followed) {
    if (!followed->task.tid)
        return;
    publish(sampler, &followed->run);
    perf_close(&followed->perf);
    task_close(&followed->task);
    followed->task.tid = 0;
}

static bool follow(struct sampler *sampler, struct followed *followed, int tid, int64_t now_ns) {
    *followed =
        (struct followed){.until_ns = now_ns, .ran_ns = now_ns, .changed_ns = now_ns, .faults = -1};
    if (task_open(&followed->task, sampler->spool->pid, tid))
        return true;
    followed->task.tid = 0;
    return false;
}

static void start_perf(struct sampler *sampler, struct followed *followed) {
    followed->tried_perf = true;
    int error = perf_open(&followed->perf, followed->task.tid, sampler->period_ns);
    if (!error) {
        sampler->reach = followed->perf.sees_kernel ? "full" : "user code only";
    } else if (error != ESRCH && error != ENOMEM && error != EMFILE) {
        sampler->perf_is_refused = true;
        sampler->reach = "no native stacks: the system refuses perf_event_open";
    }
}

static void set_native(struct sampler *sampler, struct sample *sample) {
    struct frame frames[DEPTH_MAX];
    size_t count = unwinder_run(sampler->unwinder, &sampler->snapshot, frames, DEPTH_MAX);
    sample->frame_count = 0;
    abridge_native(&sampler->traits, frames, count, sample);
}

static void copy_frames(struct sample *to, const struct sample *from) {
    to->frame_count = from->frame_count;
    memcpy(to->frames, from->frames, sizeof to->frames);
}

static void describe_wait(struct sampler *sampler, struct followed *followed, char state,
                          uint64_t stack_top, struct sample *sample, int64_t now_ns) {
    struct task_wait wait;
    task_read_wait(&followed->task, &wait);
    if (wait.stack_pointer != followed->last_wait.stack_pointer ||
        wait.instruction != followed->last_wait.instruction ||
        strcmp(wait.where, followed->last_wait.where) != 0) {
        struct snapshot *snapshot = &sampler->snapshot;
        snapshot->instruction = wait.instruction;
        snapshot->stack_pointer = wait.stack_pointer;
        snapshot->frame_pointer = 0;
        /* Reading past the top would fault in whatever is mapped next. */
        uint64_t used = stack_top - wait.stack_pointer;
        snapshot->stack_bytes =
            used > STACK_BYTES_MAX
                ? 0
                : remote_read(&sampler->remote, wait.stack_pointer, snapshot->stack,
                              used < sizeof snapshot->stack ? used : sizeof snapshot->stack);
        followed->last_native.frame_count = 0;
        if (snapshot->stack_bytes)
            set_native(sampler, &followed->last_native);
        followed->last_native.end_ns = 0;
        followed->last_wait = wait;
        followed->changed_ns = now_ns;
    }
    copy_frames(sample, &followed->last_native);

    /* At most a quarter of our time goes on looking for children. */
    if (now_ns >= followed->next_child_search_ns) {
        if (!procfs_find_compiler(&followed->task, followed->compiler))
            followed->compiler[0] = '\0';
        followed->next_child_search_ns = now_ns + (clock_read_ns(CLOCK_MONOTONIC) - now_ns) * 4;
    }
    bool for_disk = state == 'D' &&
                    (wait.is_for_storage || (!wait.where[0] && followed->run.state == STATE_DISK));
    sample->state = for_disk                ? STATE_DISK
                    : followed->compiler[0] ? STATE_COMPILER
                    : wait.is_timed         ? STATE_ASLEEP
                                            : STATE_WAITING;
    strcpy(sample->detail, sample->state == STATE_COMPILER ? followed->compiler : wait.where);
}

/* A return address may lie untouched below the stack pointer long after its call has returned. So
 * where stack pointers can be had, one of them has to show the thread inside the load. */
static void check_load(const struct sampler *sampler, struct followed *followed,
                       struct spool_thread *named, uint64_t stack_pointer, struct sample *sample) {
    sample->loading = named ? remote_is_loading(&sampler->remote, named) : 0;
    if (!named || sample->loading <= 0)
        return;
    if (stack_pointer)
        *(stack_pointer > named->load_slot ? &followed->ended_load : &followed->shown_load) =
            named->load_number;
    sample->loading = followed->ended_load != named->load_number &&
                      (followed->shown_load == named->load_number || sampler->perf_is_refused);
}

/* The longer a thread has waited, the less often it is looked at, unless perf has seen it run. */
static bool is_due(const struct sampler *sampler, const struct followed *followed, int64_t now_ns) {
    int64_t pause_ns = (now_ns - followed->changed_ns) / WAIT_PRECISION;
    return !followed->run.tid || followed->run.state == STATE_RUNNING ||
           perf_has_sample(&followed->perf) ||
           now_ns - followed->until_ns + sampler->period_ns >=
               (pause_ns < SPARSE_PERIOD_NS ? pause_ns : SPARSE_PERIOD_NS);
}

/* Returns the thread's state, or -1 if it has gone. `named` is NULL for a helper. */
static int look_at(struct sampler *sampler, struct followed *followed, struct spool_thread *named) {
    struct task_status status;
    if (!task_read(&followed->task, &status))
        return -1;
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    bool running = status.state == 'R';
    struct sample sample = {
        .tid = (uint32_t)followed->task.tid,
        .count = 1,
        .faults = followed->faults < 0 ? 0 : status.faults - followed->faults,
        .is_sparse = sampler->is_sparse,
    };
    followed->faults = status.faults;
    if (named && named->load_number != followed->seen_load) {
        followed->seen_load = named->load_number;
        followed->seen_load_ns = now_ns;
    }
    struct frame script[DEPTH_MAX];
    size_t depth =
        named ? remote_script_frames(&sampler->remote, named, now_ns, script, DEPTH_MAX) : 0;

    /* For samples that we read late, the script's frames hold only if it has not moved on. */
    const char *function = depth ? script[0].function : NULL;
    bool has_stayed = function == followed->script_function;
    followed->script_function = function;

    bool sampled = false;
    for (int64_t time_ns; perf_next(&followed->perf, &sampler->snapshot, &time_ns);) {
        set_native(sampler, &sample);
        check_load(sampler, followed, named,
                   time_ns > followed->seen_load_ns ? sampler->snapshot.stack_pointer : 0, &sample);
        followed->last_native = sample;
        followed->last_native.end_ns = time_ns;
        followed->last_wait = (struct task_wait){0};
        if (has_stayed || now_ns - time_ns < 3 * sampler->period_ns)
            abridge_script(&sampler->traits, script, depth, &sample);
        account(sampler, followed, &sample, time_ns);
        sampled = true;
    }
    if (running || sampled)
        followed->ran_ns = followed->changed_ns = now_ns;
    if (running && !followed->tried_perf && !sampler->perf_is_refused)
        start_perf(sampler, followed);
    if (running && sampled)
        return STATE_RUNNING;

    sample.frame_count = 0;
    if (!running) {
        describe_wait(sampler, followed, status.state, named ? named->stack_top : 0, &sample,
                      now_ns);
    } else if (now_ns - followed->last_native.end_ns < CARRIED_NS) {
        copy_frames(&sample, &followed->last_native);
        sample.count = 0;
    } else {
        followed->last_wait = (struct task_wait){0};
    }
    check_load(sampler, followed, named, running ? 0 : followed->last_wait.stack_pointer, &sample);
    abridge_script(&sampler->traits, script, depth, &sample);
    account(sampler, followed, &sample, now_ns);
    return (int)sample.state;
}

static struct followed *find(struct sampler *sampler, int tid, size_t from) {
    for (size_t i = from; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++)
        if (sampler->threads[i].task.tid == tid)
            return &sampler->threads[i];
    return NULL;
}

static void search_for_helpers(struct sampler *sampler, int64_t now_ns) {
    int tids[HELPERS_MAX];
    size_t count = procfs_running_threads(sampler->spool->pid, tids, HELPERS_MAX);
    int64_t idle_ns = (now_ns - sampler->busy_ns) / WAIT_PRECISION;
    sampler->next_search_ns = now_ns + (clock_read_ns(CLOCK_MONOTONIC) - now_ns) * 4 +
                              (idle_ns < HELPER_IDLE_NS ? idle_ns : HELPER_IDLE_NS);
    for (size_t i = 0; i < count; i++) {
        struct followed *idlest = &sampler->threads[SPOOL_THREADS_MAX];
        for (struct followed *each = idlest;
             each < sampler->threads + SPOOL_THREADS_MAX + HELPERS_MAX; each++)
            if (idlest->task.tid && (!each->task.tid || each->ran_ns < idlest->ran_ns))
                idlest = each;
        if (find(sampler, tids[i], 0))
            continue;
        forget(sampler, idlest);
        follow(sampler, idlest, tids[i], now_ns);
    }
}

/* A thread that was a helper keeps what it has. */
static void follow_named(struct sampler *sampler, size_t index, int64_t now_ns) {
    struct followed *followed = &sampler->threads[index];
    int tid = (int)atomic_load(&sampler->spool->threads[index].tid);
    if (tid == followed->task.tid)
        return;
    forget(sampler, followed);
    struct followed *helper = tid ? find(sampler, tid, SPOOL_THREADS_MAX) : NULL;
    if (helper) {
        *followed = *helper;
        helper->task.tid = 0;
    } else if (tid && !follow(sampler, followed, tid, now_ns) && errno == ENOENT) {
        sampler->spool->threads[index] = (struct spool_thread){0};
    }
}

static void look_at_all(struct sampler *sampler, int64_t now_ns) {
    bool waiting = false;
    bool busy = false;
    for (size_t i = 0; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++) {
        struct followed *followed = &sampler->threads[i];
        struct spool_thread *named = i < SPOOL_THREADS_MAX ? &sampler->spool->threads[i] : NULL;
        if (named)
            follow_named(sampler, i, now_ns);
        if (!followed->task.tid)
            continue;
        int state = is_due(sampler, followed, now_ns) ? look_at(sampler, followed, named)
                                                      : (int)followed->run.state;
        waiting |= named && state == STATE_WAITING;
        if (state == STATE_COMPILER)
            followed->ran_ns = now_ns;
        busy |= state == STATE_RUNNING || state == STATE_COMPILER;
        if (state < 0 || (!named && now_ns - followed->ran_ns > HELPER_IDLE_NS))
            forget(sampler, followed);
    }
    if (busy)
        sampler->busy_ns = now_ns;
    if (waiting && !busy && now_ns >= sampler->next_search_ns && !sampler->is_sparse)
        search_for_helpers(sampler, now_ns);
}

/* Unwinding takes time, so the more threads run, the less often each is sampled. */
static void choose_rate(struct sampler *sampler, int64_t now_ns) {
    if (now_ns < sampler->next_rate_ns)
        return;
    sampler->next_rate_ns = now_ns + RATE_KEPT_NS;
    sampler->is_sparse = sampler->wants_sparse;
    int64_t running = 0;
    for (size_t i = 0; i < SPOOL_THREADS_MAX + HELPERS_MAX; i++) {
        struct followed *followed = &sampler->threads[i];
        if (i >= SPOOL_THREADS_MAX && sampler->is_sparse)
            forget(sampler, followed);
        running += followed->task.tid && followed->run.state == STATE_RUNNING;
    }
    int64_t slowdown = running <= 2 ? 1 : running < SLOWDOWN_MAX ? running : SLOWDOWN_MAX;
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
        forget(sampler, &sampler->threads[i]);
    unwinder_close(sampler->unwinder);
    return NULL;
}

struct sampler *sampler_start(struct spool_header *spool, int memory_fd) {
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->spool = spool;
    sampler->busy_ns = clock_read_ns(CLOCK_MONOTONIC);
    sampler->reach = "no native stacks yet";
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

const char *sampler_reach(struct sampler *sampler) {
    return sampler->reach;
}

void sampler_stop(struct sampler *sampler) {
    sampler->stopping = true;
    spool_wake(sampler->spool);
    pthread_join(sampler->thread, NULL);
}

void sampler_free(struct sampler *sampler) {
    free(sampler->queue);
    remote_free(&sampler->remote);
    keymap_clear(&sampler->traits, NULL);
    keymap_clear(&sampler->strings, keymap_free_interned);
    free(sampler);
}
