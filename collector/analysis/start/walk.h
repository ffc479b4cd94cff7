/* The path that was waited for: back from the end of the start to the exec, going from each wait to
 * whatever ended it. */
#pragma once

#include "collector/analysis/start/wakers.h"

/* A stretch of the path on which one thread does one thing. */
struct leg {
    struct span span;
    struct thread *thread;
    const struct look *look;   /* NULL where the thread was not seen */
    const struct look *waiter; /* in the same process, if the path came from there */
    enum cause cause;          /* of a wait that leads nowhere, or else CAUSE_NONE */
};

/* As far back as `from_ns`. In order of time, and with no gaps. Returns an array to free. */
struct leg *walk_back(struct scene *scene, struct point end, int64_t from_ns, size_t *count);
