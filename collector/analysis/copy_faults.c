#include "collector/analysis/copy_faults.h"

#include "collector/analysis/calls.h"
#include "collector/analysis/costs.h"
#include "collector/analysis/timeline.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

enum { COUNTED_BYTES = 256 << 10, HABIT_COPIES = 3 };

/* Copies of one direction and size. A size of 0 stands for all sizes, with times for a GB. */
struct alike {
    int64_t *clean_ns;
    size_t clean_count;
    size_t faulting_count;
    int64_t median_ns;
};

struct faulting {
    const struct event *copy;
    int64_t faults;
    int64_t system_ns;
};

static struct alike *alike_of(struct keymap *groups, int64_t direction, int64_t bytes) {
    return keymap_get(groups, INTS(direction, bytes), 2 * sizeof(int64_t), NULL);
}

static void release_alike(void *value) {
    free(((struct alike *)value)->clean_ns);
}

static int64_t median_ns(struct alike *alike) {
    if (!alike->median_ns)
        alike->median_ns = quantile_of(alike->clean_ns, alike->clean_count, 0.5);
    return alike->median_ns;
}

/* A copy also waits for the kernels before it, and those may take longer in one pass than in
 * another. So an excess can't be far more than the thread's time in the kernel, which is coarse,
 * and in a virtual machine lacks the hypervisor's part. */
static void explain(struct analysis *analysis, struct keymap *groups, struct faulting faulting) {
    const struct event *copy = faulting.copy;
    struct alike *same = alike_of(groups, copy->name, copy->size);
    struct alike *any = alike_of(groups, copy->name, 0);
    if (same->faulting_count >= HABIT_COPIES && same->faulting_count > same->clean_count)
        return; /* new memory every time is a steady cost */

    struct cost cost = cost_of("first_touch", "buffer", copy->tid, copy->start_ns, copy->end_ns);
    const char *method = "the thread's time in the kernel";
    cost.duration_ns = min_ns(faulting.system_ns, call_net_ns(analysis, copy));
    if (same->clean_count) {
        method = "its excess over like copies with no faults";
        cost.duration_ns = call_net_ns(analysis, copy) - median_ns(same);
    } else if (any->clean_count) {
        method = "its excess over the rate of copies with no faults";
        cost.duration_ns = call_net_ns(analysis, copy) -
                           (int64_t)((double)median_ns(any) * (double)copy->size / 1e9);
    }
    cost.duration_ns = min_ns(cost.duration_ns, faulting.system_ns * 3 + 10 * MS_NS);
    cost.is_inferred = true;
    cost.stack = copy->stack;
    cost.amount = copy->size;
    costs_add(analysis, cost, "a %s copy of %s of pageable memory took %s page faults; this is %s",
              name_of_call(analysis, copy->name), figure_bytes(copy->size).text,
              figure_count(faulting.faults).text, method);
}

void copy_faults_explain(struct analysis *analysis) {
    struct faulting *found = NULL;
    size_t count = 0;
    struct keymap groups = KEYMAP_OF(struct alike);
    bool *has_faults = xcalloc(analysis->event_count + 1, sizeof *has_faults);
    sqlite3_stmt *row = db_query(analysis->db,
                                 "SELECT start_ns, amount, coalesce(extent, 0) FROM t_phase WHERE "
                                 "process = ? AND kind = 'first_touch'",
                                 INTS(analysis->process), NULL);
    while (db_next(analysis->db, row)) {
        size_t at = timeline_find(analysis, db_int(row, 0));
        if (at == analysis->event_count || !analysis->events[at].is_pageable ||
            analysis->events[at].start_ns != db_int(row, 0) || analysis->events[at].size <= 0)
            continue;
        const struct event *copy = &analysis->events[at];
        has_faults[at] = true;
        alike_of(&groups, copy->name, copy->size)->faulting_count++;
        *ARRAY_APPEND(found, count) = (struct faulting){copy, db_int(row, 1), db_int(row, 2)};
    }

    for (size_t i = 0; count && i < analysis->event_count; i++) {
        const struct event *copy = &analysis->events[i];
        if (!copy->is_pageable || copy->size < COUNTED_BYTES || has_faults[i])
            continue;
        struct alike *same = alike_of(&groups, copy->name, copy->size);
        struct alike *any = alike_of(&groups, copy->name, 0);
        int64_t ns = call_net_ns(analysis, copy);
        *ARRAY_APPEND(same->clean_ns, same->clean_count) = ns;
        *ARRAY_APPEND(any->clean_ns, any->clean_count) =
            (int64_t)((double)ns * 1e9 / (double)copy->size);
    }
    for (size_t i = 0; i < count; i++)
        explain(analysis, &groups, found[i]);
    keymap_clear(&groups, release_alike);
    free(has_faults);
    free(found);
}
