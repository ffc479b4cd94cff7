#include "collector/analysis/stalls/fix.h"

#include "collector/analysis/stalls/novelty.h"
#include "collector/frameworks/frameworks.h"

static bool applies(struct catalog *catalog, const struct remedy *remedy, const struct cost *cost) {
    return remedy->cause == cost->cause &&
           (!remedy->subject || matches_any(cost->subject, PATTERNS(remedy->subject))) &&
           (!remedy->frames || stack_passes_through(catalog, cost->stack, remedy->frames));
}

const char *fix_for_stall(struct analysis *analysis, const struct cost *cost, int64_t pass) {
    FOR_EACH_KNOWN(remedy, stall_remedies, remedy->fix) {
        if (applies(analysis->catalog, remedy, cost) &&
            (!remedy->needs_new_thread || novelty_is_a_thread(analysis, pass)))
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
