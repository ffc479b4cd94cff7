/* What the shim and the cold analysis know of a traced process's threads: their calls, the costs in
 * those, and the profiler's own work. This is exact, and so comes before what a look says. */
#pragma once

#include "collector/analysis/cost.h"
#include "collector/analysis/start/scene.h"

struct mark {
    struct span span;
    int64_t tid;
    enum cause cause;
    bool is_inferred;
    const char *subject;
    const char *evidence; /* NULL for the cause's own */
    int64_t stack;
    int64_t bytes;
};

/* The surest first. Within a layer, one thread's marks don't overlap. */
enum mark_layer { MARKS_OVERHEAD, MARKS_UPLOADS, MARKS_COSTS, MARKS_CALLS, MARK_LAYERS };

struct marks {
    struct mark_list {
        struct mark *items; /* by thread and time */
        size_t count;
    } layers[MARK_LAYERS];
    struct samples_by_thread samples;
};

/* Loads them at the first use, with the calls up to `until_ns`. NULL for one that isn't traced. */
const struct marks *marks_of(struct scene *scene, struct member *member, int64_t until_ns);
void marks_free(struct marks *marks);

/* The mark that holds at a span's start, or NULL. Shortens the span to while that stays so. */
const struct mark *marks_find(const struct marks *marks, int64_t tid, struct span *span);

/* How much of the span the thread spent in calls or in the profiler. */
int64_t marks_inside_ns(const struct marks *marks, int64_t tid, struct span span);

/* Whether the thread waited for the device in no call, at some time within a span. */
bool marks_have_unseen_wait(const struct marks *marks, int64_t tid, struct span span);

/* The last upload or measured cost to end within a span, on any thread, or NULL. */
const struct mark *marks_last_set_up(const struct marks *marks, struct span span);
