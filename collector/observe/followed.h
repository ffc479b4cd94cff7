/* Looking at one thread, and turning what is seen into samples. Only for the sampler's own files.
 */
#pragma once

#include "collector/observe/perf.h"
#include "collector/observe/procfs.h"
#include "collector/observe/remote.h"
#include "schema/stalls.h"

#include <pthread.h>

enum { HELPERS_MAX = 8 };
enum { WAIT_PRECISION = 32 }; /* the end of a wait is seen within one part in this of its length */

#define PERIOD_NS INT64_C(500000)

/* A thread that the shim named, or a helper: one that ran while no such thread did. */
struct followed {
    struct task task; /* its tid is 0 if the entry is free */
    struct perf perf;
    struct spool_thread entry; /* a helper's, as the spool has none for it */
    bool tried_perf;
    int64_t until_ns; /* what is before has been accounted for */
    int64_t ran_ns;
    int64_t changed_ns; /* when it last ran, or began another wait */
    uint64_t seen_load; /* the numbers of loads: a sample may be from before a new one */
    int64_t seen_load_ns;
    uint64_t shown_load;
    uint64_t ended_load;
    int64_t faults;
    int64_t looked_ns;
    int64_t running_ns;     /* its total at the last look, or 0 if that is unknown */
    bool has_not_run;       /* between the last two looks */
    int64_t queued_ns;      /* how much of its total wait for a processor has been accounted for */
    int64_t seen_queued_ns; /* that total at the last look */
    int64_t untold_queued_ns; /* what no sample has of it yet */
    struct sample run;        /* still growing, if its tid is set */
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
    _Atomic enum reach reach;

    pthread_mutex_t lock; /* guards the next two */
    struct sample *queue;
    size_t queue_count;

    /* The rest is the thread's own. */
    int64_t period_ns;
    int64_t round_ns; /* when the last round of looks began */
    int64_t next_rate_ns;
    int64_t next_search_ns;
    int64_t used_ns;   /* the processor time of all the program's threads, at the last round */
    int64_t seen_ns;   /* how much the threads that are followed have had since then */
    int64_t unseen_ns; /* how much the others have had, while at work and not yet searched for */
    int64_t busy_ns;   /* when a thread was last at work */
    int64_t dull_ns;   /* how long that work has had a known cause */
    int64_t doubts;    /* the latest rounds in which some had none */
    bool is_sparse;
    bool perf_is_refused;
    struct keymap strings;
    struct keymap traits;
    struct unwinder *unwinder;
    struct remote remote;
    struct snapshot snapshot;
    struct followed threads[SPOOL_THREADS_MAX + HELPERS_MAX];
};

bool followed_start(struct sampler *sampler, struct followed *followed, int tid, int64_t now_ns);
void followed_stop(struct sampler *sampler, struct followed *followed);

bool followed_is_due(const struct sampler *sampler, const struct followed *followed,
                     int64_t now_ns);

/* Returns the thread's state, or -1 if it has gone. */
int followed_look(struct sampler *sampler, struct followed *followed, struct spool_thread *named);
