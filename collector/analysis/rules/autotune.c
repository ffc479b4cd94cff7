/* What a tuner's trials cost. */
#include "collector/analysis/rules/rules.h"

#include "collector/base/memory.h"
#include "collector/base/sorted.h"

/* The moments at which a tuner was seen, in order, and the spans that they stand for. */
struct sightings {
    struct sighting {
        int64_t ns;
        int64_t stack;
    } * items;
    size_t count;
    struct spans tuning;
};

static void add_sighting(struct analysis *analysis, struct sightings *seen, int64_t ns,
                         int64_t stack) {
    if (stack != UNKNOWN && facts_of(analysis, stack)->tuner)
        *ARRAY_APPEND(seen->items, seen->count) = (struct sighting){ns, stack};
}

static struct sightings find_sightings(struct analysis *analysis) {
    const struct timeline *timeline = &analysis->timeline;
    struct sightings seen = {.tuning = trials_find_spans(analysis)};
    for (size_t i = 0; i < timeline->samples.count; i++)
        add_sighting(analysis, &seen, timeline->samples.items[i].start_ns,
                     timeline->samples.items[i].stack);
    for (size_t i = 0; i < timeline->call_count; i++)
        add_sighting(analysis, &seen, timeline->calls[i].start_ns, timeline->calls[i].stack);
    if (seen.count)
        qsort(seen.items, seen.count, sizeof *seen.items, sorted_by_first_value);
    return seen;
}

/* Most trials have no stack of their own, and belong to the tuner that was seen last. */
static int64_t stack_of_tuner(struct sightings *seen, struct span run) {
    size_t after = SORTED_FIND(seen->items, seen->count, ns, run.end_ns + 1);
    return after && spans_within(&seen->tuning, run.start_ns, run.end_ns + 1) > 0
               ? seen->items[after - 1].stack
               : UNKNOWN;
}

/* All of a run of trials is autotuning, except for what was measured as something else. */
static void add_trials(struct analysis *analysis, struct sightings *seen, const struct call *first,
                       const struct call *end) {
    int64_t launches = 0;
    int64_t stack = UNKNOWN;
    int64_t kernel = UNKNOWN;
    for (const struct call *call = first; call < end; call++) {
        launches += call->kind == IS_LAUNCH;
        kernel = call->kernel != UNKNOWN ? call->kernel : kernel;
        stack = stack == UNKNOWN ? call->stack : stack;
    }
    const struct timeline *timeline = &analysis->timeline;
    for (size_t i = timeline_folds_before(timeline, (size_t)(first - timeline->calls));
         i < timeline->fold_count && &timeline->calls[timeline->folds[i].at] < end; i++)
        launches += timeline->folds[i].launches;
    struct span rest = {first->start_ns, end[-1].end_ns};
    stack = stack == UNKNOWN ? stack_of_tuner(seen, rest) : stack;
    for (struct span part; launches && spans_next_gap(&analysis->ledger.taken, &rest, &part);) {
        struct cost cost = cost_of(CAUSE_AUTOTUNE, first->tid, part.start_ns, part.end_ns);
        cost.duration_ns -= spans_within(&analysis->timeline.overhead, part.start_ns, part.end_ns);
        cost.is_inferred = true;
        cost.kernel = kernel;
        cost.stack = stack;
        cost.subject = facts_of(analysis, stack)->tuner;
        cost.launches = launches;
        ledger_add(&analysis->ledger, cost);
    }
}

/* A run ends where its thread goes off to compile the next candidate. */
void rule_autotune(struct analysis *analysis) {
    struct spans runs = {0};
    struct sightings seen = find_sightings(analysis);
    struct call *calls = analysis->timeline.calls;
    for (size_t first = 0, end; first < analysis->timeline.call_count; first = end) {
        for (end = first + 1;
             calls[first].is_trial && end < analysis->timeline.call_count && calls[end].is_trial &&
             (calls[end].start_ns - calls[end - 1].end_ns < 5 * MS_NS ||
              !timeline_is_whole(&analysis->timeline,
                                 (struct span){calls[end - 1].start_ns, calls[end].start_ns}));)
            end++;
        if (calls[first].is_trial) {
            add_trials(analysis, &seen, &calls[first], &calls[end]);
            spans_add(&runs, calls[first].start_ns, calls[end - 1].end_ns);
        }
    }
    spans_add_all(&analysis->ledger.taken, &runs);
    spans_free(&runs);
    spans_free(&seen.tuning);
    free(seen.items);
}
