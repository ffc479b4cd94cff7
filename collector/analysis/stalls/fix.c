#include "collector/analysis/stalls/fix.h"

#include "collector/analysis/stalls/novelty.h"
#include "collector/frameworks/frameworks.h"

static bool applies(struct catalog *catalog, const struct remedy *remedy, const struct cost *cost) {
    return remedy->cause == cost->cause &&
           (!remedy->subject || matches_any(cost->subject, PATTERNS(remedy->subject))) &&
           (!remedy->frames || stack_passes_through(catalog, cost->stack, remedy->frames));
}

static int64_t next_launch_ns(const struct timeline *timeline, int64_t ns) {
    for (size_t i = timeline_find(timeline, ns); i < timeline->call_count; i++)
        if (timeline->calls[i].kind == IS_LAUNCH)
            return timeline->calls[i].start_ns;
    return INT64_MAX;
}

/* Whether one statement started or ended workers twice, with a launch between the two. A loader
 * with no workers passes through the same frames, but briefly. */
static bool restarts_workers(struct analysis *analysis) {
    const struct timeline *timeline = &analysis->timeline;
    struct keymap launches = KEYMAP_OF(int64_t);
    bool does = false;
    for (size_t i = 0; !does && i < timeline->samples.count; i++) {
        const struct sample *sample = &timeline->samples.items[i];
        const struct stack_facts *facts = facts_of(analysis, sample->stack);
        if (!facts->pool || sample->end_ns - sample->start_ns < MISREAD_NS)
            continue;
        bool added;
        int64_t *launch_ns =
            keymap_get(&launches, &facts->statement, sizeof facts->statement, &added);
        if (added)
            *launch_ns = next_launch_ns(timeline, sample->end_ns + MISREAD_NS);
        does = sample_first_look_ns(sample) > *launch_ns;
    }
    keymap_clear(&launches, NULL);
    return does;
}

const char *fix_for_stall(struct analysis *analysis, const struct cost *cost, int64_t pass) {
    FOR_EACH_KNOWN(remedy, stall_remedies, remedy->fix) {
        if (applies(analysis->catalog, remedy, cost) &&
            (!remedy->needs_new_thread || novelty_is_a_thread(analysis, pass)) &&
            (!remedy->needs_restart || restarts_workers(analysis)))
            return remedy->fix;
    }
    return cost->cause == CAUSE_PLAN_BUILD ? causes[CAUSE_PLAN_BUILD].fix : NULL;
}

const char *fix_for_repeats(struct analysis *analysis, const struct cost *cost, bool is_same_work) {
    FOR_EACH_KNOWN(remedy, repeat_remedies, remedy->fix && is_same_work) {
        if (applies(analysis->catalog, remedy, cost))
            return remedy->fix;
    }
    if (!is_same_work) {
        const char *fix = fix_for_stall(analysis, cost, 0);
        return fix ? fix : "Pad the inputs to a few shapes, and run each of those in a warm-up.";
    }
    if (cost->cause == CAUSE_ALLOCATOR_CHURN)
        return causes[CAUSE_ALLOCATOR_CHURN].fix;
    if (cost->cause == CAUSE_PLAN_BUILD)
        return "Make each plan once, and keep it for later passes. If a framework makes them for "
               "you, no fix is known.";
    return "Compile and load this code once, before the loop, and keep it. If a value in its "
           "source changes from pass to pass, make that an argument.";
}
