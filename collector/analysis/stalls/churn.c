#include "collector/analysis/stalls/churn.h"

#include "collector/analysis/stalls/fix.h"
#include "collector/analysis/stalls/repeats.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "collector/store/rules.sql.h"
#include "collector/store/stalls.sql.h"

enum { PASSES_MAX = 200 };

struct churn {
    int64_t ns;
    int64_t allocations, releases;
};

/* When the device had kernels of this pass or the last to run. False if some have no end. */
static bool find_busy(struct analysis *analysis, const struct pass *pass, struct spans *busy) {
    const struct timeline *timeline = &analysis->timeline;
    struct id_range from = timeline_launches_around(timeline, pass[-1].span.start_ns, 0, 0);
    struct id_range to = timeline_launches_around(timeline, pass->span.end_ns, 0, 0);
    bool has_all = true;
    FOR_EACH_ROW(life, sql_kernel_lives(analysis->catalog->db, from.from, to.to)) {
        bool is_timed = time_is_plausible(life.start_ns) && time_is_plausible(life.end_ns);
        has_all &= is_timed;
        if (is_timed)
            spans_add(busy, life.start_ns, life.end_ns);
    }
    return has_all;
}

/* The stream-ordered calls use a pool, and not the driver. */
static bool is_churn(struct analysis *analysis, const struct call *call) {
    return (call->kind == IS_ALLOCATION || call->kind == IS_RELEASE) &&
           !strstr(name_of_call(analysis->catalog, call->name), "Async");
}

/* A pass can't gain more than the time in which the device had nothing to do. A release first waits
 * for the device, so it is left out if that may be for a copy, or for a kernel with no end. */
static int64_t find_lost_ns(struct analysis *analysis, const struct pass *pass) {
    struct timeline *timeline = &analysis->timeline;
    struct spans busy = {0};
    bool has_all_ends = find_busy(analysis, pass, &busy);
    bool may_wait = !pass[-1].end || timeline->calls[pass[-1].end - 1].kind != IS_WAIT;
    int64_t ns = 0;
    for (const struct call *call = &timeline->calls[pass[-1].end];
         call < &timeline->calls[pass->end]; call++) {
        if (call->kind <= IS_WAIT)
            may_wait = call->kind == IS_COPY || (call->kind == IS_LAUNCH && !has_all_ends);
        if (!is_churn(analysis, call))
            continue;
        int64_t net_ns = timeline_net_ns(timeline, call);
        if (call->kind == IS_ALLOCATION)
            ns += net_ns;
        else if (!may_wait)
            ns += max_ns(net_ns - spans_within(&busy, call->start_ns, call->end_ns), 0);
        may_wait &= call->kind != IS_RELEASE;
    }
    struct span turn = {pass[-1].span.end_ns, pass->span.end_ns};
    ns = min_ns(ns, span_ns(turn) - spans_within(&busy, turn.start_ns, turn.end_ns));
    spans_free(&busy);
    return ns;
}

static struct churn measure(struct analysis *analysis, const struct pass *pass) {
    struct churn churn = {0};
    for (const struct call *call = &analysis->timeline.calls[pass[-1].end];
         call < &analysis->timeline.calls[pass->end]; call++)
        if (is_churn(analysis, call))
            ++*(call->kind == IS_ALLOCATION ? &churn.allocations : &churn.releases);
    churn.ns = churn.allocations && churn.releases ? find_lost_ns(analysis, pass) : 0;
    return churn;
}

/* Only a process's first allocations from each place may have a stack. Otherwise it is that of the
 * samples over most of the releases' time, as any one may be from a moment later. */
static int64_t find_stack(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    struct keymap totals = KEYMAP_OF(int64_t);
    int64_t stack = UNKNOWN;
    int64_t most_ns = 0;
    for (size_t i = loop->passes[loop->count - 1].end; i-- > loop->passes[0].end;) {
        const struct call *call = &analysis->timeline.calls[i];
        if (call->kind == IS_ALLOCATION && call->stack != UNKNOWN) {
            stack = call->stack;
            break;
        }
        const struct sample *sample =
            call->kind == IS_RELEASE
                ? sample_at(&analysis->timeline.samples, call->tid, call->start_ns)
                : NULL;
        if (!sample || sample->count < 2 || sample->end_ns < call->end_ns)
            continue;
        int64_t *ns = keymap_get(&totals, &sample->stack, sizeof sample->stack, NULL);
        *ns += call->end_ns - call->start_ns;
        stack = *ns > most_ns ? sample->stack : stack;
        most_ns = max_ns(most_ns, *ns);
    }
    keymap_clear(&totals, NULL);
    return stack;
}

/* With no stack of the calls' own, a launch's still says which runtime is in use. */
static const char *find_fix(struct analysis *analysis, int64_t stack) {
    const struct pass *first = &analysis->loop.passes[0];
    for (size_t i = first->first; stack == UNKNOWN && i < first->end; i++)
        if (analysis->timeline.calls[i].kind == IS_LAUNCH)
            stack = analysis->timeline.calls[i].stack;
    return fix_for_repeats(analysis, &(struct cost){.cause = CAUSE_ALLOCATOR_CHURN, .stack = stack},
                           true);
}

/* The driver's speed may change midway. Far more than is usual may be memory that is kept. */
static int64_t total_ns(const struct churn *churns, size_t count, int64_t usual_ns,
                        int64_t passes) {
    int64_t ns = usual_ns * (passes - (int64_t)count);
    for (size_t i = 0; i < count; i++)
        ns += min_ns(churns[i].ns, FAR_MORE * usual_ns);
    return ns;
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
    qsort(churns, count, sizeof *churns, sorted_by_first_value);
    struct churn usual = churns[(count - 1) / 2];
    int64_t turn_ns = loop_turn_ns(loop);
    if (!is_real_part(usual.ns, turn_ns))
        return;
    int64_t stack = find_stack(analysis);
    if (repeats_plans && facts_of(analysis, stack)->planner)
        return;
    char *evidence = string_format(
        "each pass gives memory back to the driver and takes it again: %s of its %s, in %s calls",
        figure_time(usual.ns).text, figure_time(turn_ns).text,
        figure_count(usual.allocations + usual.releases).text);
    sql_stalls_add_finding(analysis->catalog->db, analysis->catalog->process,
                           causes[CAUSE_ALLOCATOR_CHURN].name,
                           total_ns(churns, count, usual.ns, loop->total - 1), evidence,
                           find_fix(analysis, stack), stack, loop_steady_pass(loop)->number, NULL);
    free(evidence);
}
