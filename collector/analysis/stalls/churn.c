#include "collector/analysis/stalls/churn.h"

#include "collector/analysis/stalls/fix.h"
#include "collector/analysis/stalls/repeats.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/store/stalls.sql.h"

enum { PASSES_MAX = 200 };

struct churn {
    int64_t ns;
    int64_t allocations, releases;
    int64_t turn_ns;
};

/* A release may first wait for the device, so it counts only if that was idle. The stream-ordered
 * calls use a pool, and not the driver. */
static struct churn measure(struct analysis *analysis, const struct pass *pass) {
    struct timeline *timeline = &analysis->timeline;
    struct churn churn = {.turn_ns = pass->span.end_ns - pass[-1].span.end_ns};
    bool is_idle = pass[-1].end > 0 && timeline->calls[pass[-1].end - 1].kind == IS_WAIT;
    for (size_t i = pass[-1].end; i < pass->end; i++) {
        const struct call *call = &timeline->calls[i];
        if (call->kind <= IS_WAIT)
            is_idle = call->kind == IS_WAIT;
        if ((call->kind != IS_ALLOCATION && call->kind != IS_RELEASE) ||
            strstr(name_of_call(analysis->catalog, call->name), "Async"))
            continue;
        churn.allocations += call->kind == IS_ALLOCATION;
        churn.releases += call->kind == IS_RELEASE;
        churn.ns += call->kind == IS_ALLOCATION || is_idle ? timeline_net_ns(timeline, call) : 0;
        is_idle |= call->kind == IS_RELEASE;
    }
    churn.ns *= churn.allocations && churn.releases;
    return churn;
}

/* That of a sample next to a release, which says who asked for that. */
static int64_t find_sampled_stack(struct analysis *analysis, const struct call *release) {
    const struct sample *sample =
        sample_at(&analysis->timeline.samples, release->tid, release->start_ns);
    return sample && sample->end_ns >= release->end_ns && sample->count > 1 ? sample->stack
                                                                            : UNKNOWN;
}

/* Only a process's first allocations from each place may have a stack. */
static int64_t find_stack(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    int64_t sampled = UNKNOWN;
    for (size_t i = loop->passes[loop->count - 1].end; i-- > loop->passes[0].end;) {
        const struct call *call = &analysis->timeline.calls[i];
        if (call->kind == IS_ALLOCATION && call->stack != UNKNOWN)
            return call->stack;
        if (call->kind == IS_RELEASE && sampled == UNKNOWN)
            sampled = find_sampled_stack(analysis, call);
    }
    return sampled;
}

static int by_time(const void *left, const void *right) {
    const struct churn *a = left;
    const struct churn *b = right;
    return a->ns != b->ns ? (a->ns > b->ns) - (a->ns < b->ns)
                          : (a->turn_ns > b->turn_ns) - (a->turn_ns < b->turn_ns);
}

void churn_judge(struct analysis *analysis, bool repeats_plans) {
    const struct loop *loop = &analysis->loop;
    struct churn churns[PASSES_MAX];
    size_t count = 0;
    for (size_t i = loop->count; loop->is_main && i-- > 1 && count < PASSES_MAX;)
        if (pass_follows(&loop->passes[i]) &&
            timeline_is_whole(&analysis->timeline, loop->passes[i].span))
            churns[count++] = measure(analysis, &loop->passes[i]);
    if (count < FEWEST_REPEATS)
        return;
    qsort(churns, count, sizeof *churns, by_time);
    struct churn usual = churns[(count - 1) / 2];
    struct cost cost = {.cause = CAUSE_ALLOCATOR_CHURN, .stack = find_stack(analysis)};
    if (!is_real_part(usual.ns, usual.turn_ns) ||
        (repeats_plans && facts_of(analysis, cost.stack)->planner))
        return;
    char *evidence = string_format(
        "each pass gives memory back to the driver and takes it again: %s of its %s, in %s calls",
        figure_time(usual.ns).text, figure_time(usual.turn_ns).text,
        figure_count(usual.allocations + usual.releases).text);
    sql_stalls_add_finding(analysis->catalog->db, analysis->catalog->process,
                           causes[CAUSE_ALLOCATOR_CHURN].name, usual.ns * (loop->total - 1),
                           evidence, fix_for_repeats(analysis, &cost, true), cost.stack,
                           loop_steady_pass(loop)->number, NULL);
    free(evidence);
}
