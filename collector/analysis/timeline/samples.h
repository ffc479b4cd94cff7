/* The samples, by thread and time. */
#pragma once

#include "collector/analysis/catalog.h"
#include "collector/analysis/spans.h"

/* A running thread's stack may be misread, so a sample that disagrees is believed only if it lasts.
 */
#define MISREAD_NS (2 * MS_NS)

enum thread_state {
    FOUND_NOTHING,
    FOUND_RUNNING,
    FOUND_ON_DISK,
    FOUND_ASLEEP,
    FOUND_WAITING,
    FOUND_COMPILER,
    FOUND_END
};

/* A time for which a thread was found doing one thing, by `count` looks at it. */
struct sample {
    int64_t tid;
    int64_t start_ns;
    int64_t end_ns;
    int64_t count;
    int64_t faults;
    int64_t loading; /* whether it was inside dlopen, or UNKNOWN */
    int64_t stack;
    enum thread_state state;
    const char *detail;
    int64_t queued_ns; /* this and the next are as in t_sample, or UNKNOWN */
    int64_t collecting;
};

struct samples_by_thread {
    struct sample *items; /* by thread and start */
    size_t count;
    int64_t *tids;
    size_t tid_count;
    int64_t until_ns;
};

struct samples_by_thread samples_load(struct catalog *catalog);

/* As the trace spells it, or NULL. */
const char *thread_state_name(enum thread_state state);

/* The thread's first sample that ends after a moment, or NULL. */
const struct sample *sample_from(const struct samples_by_thread *samples, int64_t tid, int64_t ns);

/* The one that covers a moment, or NULL. */
const struct sample *sample_at(const struct samples_by_thread *samples, int64_t tid, int64_t ns);

/* The same thread's next or previous one, or NULL. */
const struct sample *sample_step(const struct samples_by_thread *samples,
                                 const struct sample *sample, int step);

static inline bool sample_is(const struct sample *sample, enum thread_state state) {
    return sample && sample->state == state;
}

static inline bool sample_names_code(const struct sample *sample) {
    return sample && (sample->stack != UNKNOWN || sample->detail);
}

static inline int64_t sample_look_ns(const struct sample *sample) {
    return (sample->end_ns - sample->start_ns) / max_ns(sample->count, 1);
}

/* A look stands for the time before it. */
static inline int64_t sample_first_look_ns(const struct sample *sample) {
    return sample->start_ns + sample_look_ns(sample);
}
