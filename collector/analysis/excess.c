#include "collector/analysis/excess.h"

#include "collector/analysis/calls.h"
#include "collector/analysis/costs.h"
#include "collector/analysis/gaps.h"
#include "collector/analysis/samples.h"
#include "collector/analysis/timeline.h"
#include "collector/analysis/trials.h"
#include "collector/base/memory.h"

enum { PASSES_EXAMINED_MAX = 200, REAL_SHARE = 10, UNMATCHED = -1 };

/* For each of a pass's events, the steady pass's that it stands for. Going backwards leaves trials
 * unmatched, and not the launch that they chose. A call that the pass has too few of is skipped
 * unless it is next in turn, as a distant match would throw out everything between. */
static ptrdiff_t *match_events(const struct analysis *analysis, const struct pass *pass,
                               const struct pass *steady) {
    const struct event *events = analysis->events;
    ptrdiff_t *matches = xmalloc((pass->end - pass->first + 1) * sizeof *matches);
    ptrdiff_t *spare = xcalloc(analysis->key_count, sizeof *spare);
    for (size_t i = pass->first; i < pass->end; i++) {
        matches[i - pass->first] = UNMATCHED;
        spare[events[i].key] += !events[i].is_trial;
    }
    for (size_t i = steady->first; i < steady->end; i++)
        spare[events[i].key]--;

    size_t cursor = pass->end;
    for (size_t wanted = steady->end; wanted-- > steady->first && cursor > pass->first;) {
        uint32_t key = events[wanted].key;
        if (spare[key] < 0 && (events[cursor - 1].key != key || events[cursor - 1].is_trial)) {
            spare[key]++;
            continue;
        }
        while (--cursor > pass->first && (events[cursor].key != key || events[cursor].is_trial))
            spare[events[cursor].key] -= !events[cursor].is_trial;
        if (events[cursor].key == key)
            matches[cursor - pass->first] = (ptrdiff_t)wanted;
    }
    free(spare);
    return matches;
}

/* Libraries launch a few kernels of their own as they start, which is not other work. */
static bool does_same_work(struct analysis *analysis, const struct pass *pass,
                           const ptrdiff_t *matches) {
    size_t work = 0;
    size_t extra = 0;
    for (size_t i = pass->first; i < pass->end; i++) {
        const struct event *event = &analysis->events[i];
        ptrdiff_t match = matches[i - pass->first];
        if (!event_is_work(event) || event->class == OP_WAIT)
            continue;
        extra += match != UNMATCHED
                     ? event->size != analysis->events[match].size
                     : event->class == OP_KERNEL && !call_is_explained(analysis, event);
        work++;
    }
    return extra * 2 < work || extra == 0;
}

static int64_t free_ns(struct analysis *analysis, int64_t start_ns, int64_t end_ns) {
    return max_ns(end_ns - start_ns - spans_within(&analysis->busy, start_ns, end_ns), 0);
}

/* What was inferred can't be more than the pass's excess: the device's work may have hidden host
 * work, and copies vary. Shrinks the costs with this cause, or with NULL those of gaps. */
static void fit_into_excess(struct analysis *analysis, const struct pass *pass, const char *cause) {
    struct spans others = {0};
    int64_t loose_ns = 0;
    int64_t room_ns = pass_net_ns(pass) - analysis->loop.steady_ns;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (struct cost *cost = analysis->costs;
             cost && cost < analysis->costs + analysis->cost_count; cost++) {
            if (cost->start_ns < pass->start_ns || cost->start_ns >= pass->end_ns)
                continue;
            bool is_loose = cause ? cost_is(cost, cause) : cost->is_gap;
            if (sweep == 0 && is_loose)
                loose_ns += cost->duration_ns;
            else if (sweep == 0)
                spans_add(&others, cost->start_ns, cost->start_ns + cost->duration_ns);
            else if (is_loose && loose_ns > room_ns)
                cost->duration_ns =
                    (int64_t)((double)cost->duration_ns * (double)room_ns / (double)loose_ns);
        }
        room_ns = max_ns(room_ns - spans_within(&others, INT64_MIN, INT64_MAX), 0);
        spans_free(&others);
    }
}

static void explain_pass(struct gaps *gaps, const struct pass *pass, const ptrdiff_t *matches) {
    struct analysis *analysis = gaps->analysis;
    const struct pass *steady = &analysis->loop.passes[analysis->loop.reference];
    enum gap_rule rule =
        does_same_work(analysis, pass, matches) ? GAPS_OF_SAME_WORK : GAPS_OF_OTHER_WORK;
    bool is_lead_in = !analysis->loop.range_name;
    int64_t from_ns = pass->start_ns;
    int64_t steady_from_ns = steady->start_ns;
    for (size_t i = pass->first; i < pass->end; i++) {
        const struct event *event = &analysis->events[i];
        if (matches[i - pass->first] == UNMATCHED) {
            calls_explain_extra(analysis, event, true);
            continue;
        }
        const struct event *usual = &analysis->events[matches[i - pass->first]];
        if (rule == GAPS_OF_SAME_WORK)
            calls_explain_slower(analysis, event, usual);
        gaps_explain(gaps, (struct span){from_ns, event->start_ns},
                     is_lead_in ? GAPS_OF_LEAD_IN : rule,
                     free_ns(analysis, steady_from_ns, usual->start_ns));
        is_lead_in = false;
        from_ns = max_ns(from_ns, event->start_ns);
        steady_from_ns = usual->start_ns;
    }
    gaps_explain(gaps, (struct span){from_ns, pass->end_ns}, rule,
                 free_ns(analysis, steady_from_ns, steady->end_ns));
    fit_into_excess(analysis, pass, NULL);
    if (rule == GAPS_OF_SAME_WORK)
        fit_into_excess(analysis, pass, "first_touch");
}

/* Host code may also run between two passes, before the loop has settled. */
static void explain_between(struct gaps *gaps, const struct pass *pass) {
    struct analysis *analysis = gaps->analysis;
    const struct loop *loop = &analysis->loop;
    int64_t usual_ns = 0;
    for (size_t i = loop->count / 2 + 1, n = 0; i < loop->count && n < PASSES_EXAMINED_MAX;
         i++, n++)
        usual_ns = max_ns(usual_ns, loop->passes[i].start_ns - loop->passes[i - 1].end_ns);
    if (loop->count > 3 && pass[1].start_ns - pass->end_ns > usual_ns * 2 + MS_NS)
        gaps_explain(gaps, (struct span){pass->end_ns, pass[1].start_ns}, GAPS_OF_LEAD_IN,
                     usual_ns);
}

static int64_t allocating_ns(struct analysis *analysis, const struct pass *pass) {
    int64_t ns = 0;
    for (size_t i = pass->first; i < pass->end; i++)
        if (analysis->events[i].class == OP_ALLOCATE)
            ns += analysis->events[i].end_ns - analysis->events[i].start_ns;
    return ns;
}

static int64_t measured_ns(const struct analysis *analysis, const struct pass *pass) {
    int64_t ns = 0;
    for (size_t i = costs_find(analysis, pass->start_ns);
         i < analysis->cost_count && analysis->costs[i].start_ns < pass->end_ns; i++)
        ns += analysis->costs[i].wall_ns;
    return ns;
}

/* The slow passes before the loop settles. Later, a slow pass may just have been unlucky, unless
 * measured costs or allocations that a steady pass lacks are a real part of its excess. */
static size_t choose_passes(struct analysis *analysis, size_t chosen[PASSES_EXAMINED_MAX]) {
    const struct loop *loop = &analysis->loop;
    size_t count = 0;
    bool settled = false;
    bool allocates = loop->count && allocating_ns(analysis, &loop->passes[loop->reference]) > 0;
    for (size_t i = 0; i < loop->count && count < PASSES_EXAMINED_MAX; i++) {
        const struct pass *pass = &loop->passes[i];
        bool is_slow = pass_net_ns(pass) > loop->slowest_usual_ns;
        int64_t paid_ns = measured_ns(analysis, pass) +
                          (is_slow && !allocates ? allocating_ns(analysis, pass) : 0);
        settled |= !is_slow && !paid_ns;
        bool is_cold = !settled || (paid_ns >= SMALLEST_CALL_NS &&
                                    paid_ns * REAL_SHARE >= pass_net_ns(pass) - loop->steady_ns);
        if (i != loop->reference && pass->end_ns <= analysis->horizon_ns && is_slow && is_cold)
            chosen[count++] = i;
    }
    return count;
}

/* A thread that only waits for the device holds nobody up. */
static void mark_busy(struct analysis *analysis) {
    struct keymap workers = KEYMAP_OF(bool);
    for (size_t i = 0; i < analysis->event_count; i++) {
        const struct event *event = &analysis->events[i];
        if (event->class != OP_WAIT)
            keymap_get(&workers, &event->tid, sizeof event->tid, NULL);
        if (keymap_find(&workers, &event->tid, sizeof event->tid))
            spans_add(&analysis->busy, event->start_ns, event->end_ns);
    }
    keymap_clear(&workers, NULL);
    for (size_t i = 0; i < analysis->cost_count; i++)
        spans_add(&analysis->measured, analysis->costs[i].start_ns, analysis->costs[i].end_ns);
    const struct spans *sets[] = {&analysis->measured, &analysis->overhead};
    for (size_t set = 0; set < 2; set++)
        for (size_t i = 0; i < sets[set]->count; i++)
            spans_add(&analysis->busy, sets[set]->items[i].start_ns, sets[set]->items[i].end_ns);
}

/* With no main loop, the cold start lasts until the last thing that is known to be cold. */
static int64_t set_up_end_ns(const struct analysis *analysis) {
    if (analysis->loop.count)
        return analysis->loop.passes[0].start_ns;
    int64_t end_ns = 0;
    for (size_t i = 0; i < analysis->cost_count; i++)
        end_ns = max_ns(end_ns, analysis->costs[i].end_ns);
    return min_ns(end_ns, analysis->horizon_ns);
}

/* Host code just before a cold first pass may well be its beginning. Further back, or with no loop,
 * nothing says that it is cold, and nor is memory that was soon freed. */
static void explain_set_up(struct gaps *gaps, int64_t end_ns, bool leads_into_cold_pass) {
    struct analysis *analysis = gaps->analysis;
    int64_t start_ns = db_value(analysis->db, "SELECT before_ns FROM t_process WHERE id = ?",
                                INTS(analysis->process));
    int64_t lead_in_ns = leads_into_cold_pass ? start_ns : end_ns;
    bool is_kept = analysis->loop.is_main;
    for (size_t i = timeline_find(analysis, end_ns); i-- > 0;) {
        const struct event *event = &analysis->events[i];
        is_kept &= event->class != OP_RELEASE;
        if (event_is_work(event))
            lead_in_ns = max_ns(lead_in_ns, min_ns(event->end_ns, end_ns));
        if (event->class == OP_ALLOCATE ? is_kept : analysis->loop.is_main)
            calls_explain_extra(analysis, event, false);
    }
    if (start_ns == UNKNOWN)
        return;
    gaps_explain(gaps, (struct span){start_ns, lead_in_ns}, GAPS_OF_SET_UP, 0);
    gaps_explain(gaps, (struct span){lead_in_ns, end_ns}, GAPS_OF_LEAD_IN, 0);
}

/* Past the horizon only slow calls can be told from the rest: they have stacks. */
static void explain_distant_allocations(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    if (!loop->count || analysis->horizon_ns == INT64_MAX ||
        allocating_ns(analysis, &loop->passes[loop->reference]) > 0)
        return;
    sqlite3_stmt *row =
        db_query(analysis->db,
                 "SELECT start_ns, start_ns + host_ns, tid, name, bytes, stack FROM t_call CROSS "
                 "JOIN t_lane AS n ON n.id = lane"
                 " WHERE stack NOT NULL AND name IN (SELECT id FROM t_name WHERE class = "
                 "'allocate') AND start_ns >= ? AND n.process = ?",
                 INTS(analysis->horizon_ns, analysis->process), NULL);
    while (db_next(analysis->db, row))
        calls_add_allocation(analysis,
                             &(struct event){db_int(row, 0), db_int(row, 1), db_int(row, 2),
                                             UNKNOWN, db_int(row, 3), db_int(row, 4),
                                             db_int(row, 5)},
                             0);
}

/* Elsewhere, only where a sample found a compiler. After the last launch, that is its shutting
 * down. */
static void explain_compilers(struct gaps *gaps, size_t settled) {
    struct analysis *analysis = gaps->analysis;
    for (size_t i = settled; i < analysis->cost_count; i++)
        spans_add(&analysis->busy, analysis->costs[i].start_ns, analysis->costs[i].end_ns);
    int64_t last_launch_ns = analysis->horizon_ns == INT64_MAX ? 0 : INT64_MAX;
    for (size_t i = analysis->event_count; i-- > 0 && !last_launch_ns;)
        if (analysis->events[i].class == OP_KERNEL)
            last_launch_ns = analysis->events[i].start_ns;
    struct spans compiling = {0};
    for (const struct look *look = analysis->looks;
         look && look < analysis->looks + analysis->look_count; look++) {
        struct cost work;
        gaps_name_work(analysis, look->stack, &work);
        if (look->start_ns < last_launch_ns &&
            (look_is(look, "compiler") || cost_is(&work, "runtime_compile")))
            spans_add(&compiling, look->start_ns, look->end_ns);
    }
    spans_within(&compiling, 0, 0); /* joins neighbours */
    for (size_t i = 0; i < compiling.count; i++)
        gaps_explain(gaps, compiling.items[i], GAPS_OF_COMPILERS, 0);
    spans_free(&compiling);
}

void excess_explain(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    size_t chosen[PASSES_EXAMINED_MAX];
    size_t count = choose_passes(analysis, chosen);
    size_t settled = analysis->cost_count;
    bool starts_cold =
        loop->is_main && !loop->range_name && measured_ns(analysis, &loop->passes[0]) > 0;
    int64_t set_up_ns = set_up_end_ns(analysis);
    struct gaps gaps;
    gaps_init(&gaps, analysis);
    mark_busy(analysis);

    ptrdiff_t *matches[PASSES_EXAMINED_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct pass *pass = &loop->passes[chosen[i]];
        matches[i] = match_events(analysis, pass, &loop->passes[loop->reference]);
        for (size_t first = pass->first, end = first; end <= pass->end; end++)
            if (end == pass->end || matches[i][end - pass->first] != UNMATCHED) {
                trials_mark_timed(analysis, first, end);
                first = end + 1;
            }
    }
    trials_explain(analysis);

    for (size_t i = 0; i < count; i++) {
        explain_pass(&gaps, &loop->passes[chosen[i]], matches[i]);
        free(matches[i]);
    }
    if (starts_cold && !loop->first_is_warm_up)
        explain_between(&gaps, &loop->passes[0]);
    explain_set_up(&gaps, set_up_ns, starts_cold);
    explain_distant_allocations(analysis);
    explain_compilers(&gaps, settled);
    gaps_free(&gaps);
}
