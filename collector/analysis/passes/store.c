#include "collector/analysis/passes/store.h"

#include "collector/analysis/passes/folded.h"
#include "collector/analysis/passes/ranges.h"
#include "collector/store/cold.sql.h"

enum { TRIFLE_SHARE = 20 }; /* a cost of less than one part in this leaves a pass steady */
enum { LEVEL_PASSES = 5 };

struct sweep {
    struct analysis *analysis;
    size_t next_cost;
    int64_t passes_before;
    struct pass next_kept; /* while folds are being read again */
    int64_t level_from;
};

static bool is_far_slower(const struct pass *pass, int64_t usual_ns) {
    return pass_net_ns(pass) > usual_ns * 2 + MS_NS;
}

/* Early passes may be slow only because another job has the device. So a run of them that does the
 * steady pass's work, with no cold cost, is steady too if a far slower pass breaks it. Returns its
 * first pass, or 0. */
static int64_t find_broken_level(const struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    uint64_t steady = pass_signature(&analysis->timeline, loop_steady_pass(loop));
    size_t level = 0;
    int64_t slowest_ns = 0;
    for (size_t i = 1; i < loop->count && pass_follows(&loop->passes[i]); i++) {
        const struct pass *pass = &loop->passes[i];
        if (level >= LEVEL_PASSES && is_far_slower(pass, slowest_ns))
            return pass->number - (int64_t)level;
        bool is_plain =
            ledger_wall_ns(&analysis->ledger, pass->span) * TRIFLE_SHARE <= pass_net_ns(pass) &&
            pass_signature(&analysis->timeline, pass) == steady;
        level = is_plain ? level + 1 : 0;
        slowest_ns = is_plain ? max_ns(slowest_ns, pass_net_ns(pass)) : 0;
    }
    return 0;
}

static int64_t next_cost_ns(const struct sweep *sweep) {
    const struct ledger *ledger = &sweep->analysis->ledger;
    return sweep->next_cost < ledger->count ? ledger->costs[sweep->next_cost].start_ns : INT64_MAX;
}

/* Returns the wall time of those that lie in the pass. */
static int64_t place_costs(struct sweep *sweep, struct pass pass) {
    const struct ledger *ledger = &sweep->analysis->ledger;
    int64_t ns = 0;
    for (; next_cost_ns(sweep) < pass.span.end_ns; sweep->next_cost++) {
        struct cost *cost = &ledger->costs[sweep->next_cost];
        cost->passes_before = sweep->passes_before;
        cost->pass = cost->start_ns >= pass.span.start_ns ? pass.number : 0;
        ns += cost->pass ? cost->wall_ns : 0;
    }
    sweep->passes_before = pass.number;
    return ns;
}

static void store_pass(void *argument, struct pass pass) {
    struct sweep *sweep = argument;
    struct analysis *analysis = sweep->analysis;
    struct loop *loop = &analysis->loop;
    int64_t cold_ns = place_costs(sweep, pass);
    bool is_cold = cold_ns * TRIFLE_SHARE > loop->steady_ns;
    pass.overhead_ns =
        spans_within(&analysis->timeline.overhead, pass.span.start_ns, pass.span.end_ns);
    if (!loop->steady_from && (pass.number == sweep->level_from ||
                               (!is_cold && pass_net_ns(&pass) <= loop->slowest_usual_ns))) {
        loop->steady_from = pass.number;
        loop->steady_after_ns = pass.span.end_ns;
    }
    bool is_unusual = cold_ns || pass.lacks_anchor || is_far_slower(&pass, loop->slowest_usual_ns);
    if (!loop->anchor.call || pass.number <= loop->anchor.stored || is_unusual)
        sql_add_pass(analysis->catalog->db, analysis->catalog->process, pass.number,
                     pass.span.start_ns, span_ns(pass.span), cold_ns, loop->steady_from && !is_cold,
                     pass.overhead_ns);
}

/* Cold work between two passes is the later one's. Returns whether the folds have more costs. */
static bool store_if_cold(void *argument, struct pass pass) {
    struct sweep *sweep = argument;
    struct pass *kept = &sweep->next_kept;
    if (next_cost_ns(sweep) < pass.span.end_ns) {
        pass.span.start_ns = min_ns(pass.span.start_ns, next_cost_ns(sweep));
        store_pass(sweep, pass);
    }
    sweep->passes_before = pass.number;
    if (pass.number + 1 == kept->number)
        kept->span.start_ns = min_ns(kept->span.start_ns, next_cost_ns(sweep));
    return next_cost_ns(sweep) < kept->span.start_ns;
}

/* A tuner's trials may launch the anchor's kernel, and are known only among the kept calls. */
static bool has_trials(const struct timeline *timeline, size_t first, size_t end) {
    while (first < end && !timeline->calls[first].is_trial)
        first++;
    return first < end;
}

/* Folds are read again only as far as their last cost, to find its pass. */
static void store_passes(struct sweep *sweep) {
    const struct timeline *timeline = &sweep->analysis->timeline;
    const struct loop *loop = &sweep->analysis->loop;
    /* No anchor shows where the last pass ends, so the reading stops before it. */
    const struct pass beyond = {{INT64_MAX}, loop->total, .first = timeline->call_count};
    sweep->next_kept = loop->passes[0];
    for (size_t i = 0; i < loop->count; i++) {
        store_pass(sweep, sweep->next_kept);
        const struct pass *pass = &loop->passes[i];
        const struct pass *next = i + 1 < loop->count ? pass + 1 : &beyond;
        sweep->next_kept = *next;
        if (loop->anchor.call && next->number > pass->number + 1 &&
            next_cost_ns(sweep) < next->span.start_ns &&
            !has_trials(timeline, pass->end, next->first))
            folded_passes_visit(timeline, loop, pass, store_if_cold, sweep);
    }
}

void passes_store(struct analysis *analysis) {
    struct catalog *catalog = analysis->catalog;
    const struct loop *loop = &analysis->loop;
    sql_forget_loop(catalog->db, catalog->process);
    sql_forget_passes(catalog->db, catalog->process);
    if (!loop->count)
        return;
    struct sweep sweep = {analysis, .level_from = find_broken_level(analysis)};
    if (loop->range_name && loop->total > (int64_t)loop->count)
        ranges_visit(catalog, loop, store_pass, &sweep);
    else
        store_passes(&sweep);
    place_costs(&sweep, (struct pass){{INT64_MAX, INT64_MAX}});

    struct anchor anchor = loop->anchor;
    sql_add_loop(catalog->db, catalog->process, loop->range_name, loop->total, loop->has_more,
                 loop->steady_from, loop->steady_ns, loop->between_ns, loop->first_is_warm_up,
                 anchor.stored, anchor.call ? loop->passes[anchor.stored - 1].span.end_ns : UNKNOWN,
                 anchor.call ? anchor.call->kernel : UNKNOWN,
                 anchor.call ? anchor.call->name : UNKNOWN, anchor.stride, anchor.lead,
                 anchor.calls_in_pass);
}
