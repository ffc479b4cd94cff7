/* What the shim and the cold analysis know of a traced process's threads: their calls, the costs in
 * those, and the profiler's own work. This is exact, and so comes before what a look says. */
#pragma once

#include "collector/analysis/start/mark_list.h"

/* Loads them at the first use, with the calls up to `until_ns`. NULL for one that isn't traced. */
const struct marks *marks_of(struct scene *scene, struct member *member, int64_t until_ns);
void marks_free(struct marks *marks);

/* The mark that holds at a span's start, or NULL. Shortens the span to while that stays so. */
const struct mark *marks_find(const struct marks *marks, int64_t tid, struct span *span);

/* How much of the span the thread spent in calls or in the profiler. */
int64_t marks_inside_ns(const struct marks *marks, int64_t tid, struct span span);

/* The last upload or measured cost to end within a span, on any thread, or NULL. */
const struct mark *marks_last_set_up(const struct marks *marks, struct span span);
