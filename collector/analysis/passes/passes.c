#include "collector/analysis/passes/passes.h"

#include "collector/analysis/passes/device_ends.h"
#include "collector/analysis/passes/main_loop.h"
#include "collector/analysis/passes/mend.h"
#include "collector/base/debug.h"
#include "collector/base/memory.h"

enum { STACKS_COMPARED_MAX = 256, ENOUGH_TO_MEASURE = 20 };

static const struct call *first_with_statement(struct analysis *analysis, const struct pass *pass) {
    for (size_t i = pass->first; i < pass->end; i++)
        if (call_is_work(&analysis->timeline.calls[i]) &&
            facts_of(analysis, analysis->timeline.calls[i].stack)->statement)
            return &analysis->timeline.calls[i];
    /* The launch that a tuner chose is warm, and has no stack. Its trials' have the statement. */
    size_t work = pass->first;
    while (work < pass->end && !call_is_work(&analysis->timeline.calls[work]))
        work++;
    for (size_t i = work; i-- > 0 && !call_is_work(&analysis->timeline.calls[i]);)
        if (analysis->timeline.calls[i].is_trial &&
            facts_of(analysis, analysis->timeline.calls[i].stack)->statement)
            return &analysis->timeline.calls[i];
    return NULL;
}

/* Whether a stack is within the statement: 1, 0, or -1 if it can't tell. */
static int is_within(struct analysis *analysis, const char *statement, int64_t stack) {
    const char *other = facts_of(analysis, stack)->statement;
    if (!statement || !other)
        return -1;
    return starts_with(other, statement) || starts_with(statement, other);
}

/* The earliest moment from which the thread's samples stay inside a script's statement. */
static int64_t sampled_start_ns(struct analysis *analysis, const struct call *lead, int64_t from_ns,
                                int64_t floor_ns) {
    const struct stack_facts *facts = facts_of(analysis, lead->stack);
    const struct sample *sample =
        facts->is_script ? sample_from(&analysis->timeline.samples, lead->tid, from_ns - 1) : NULL;
    for (int64_t outside_ns = 0; sample && sample->end_ns > floor_ns && outside_ns <= MISREAD_NS;
         sample = sample_step(&analysis->timeline.samples, sample, -1)) {
        const struct stack_facts *seen = facts_of(analysis, sample->stack);
        if (!seen->is_script || sample->start_ns >= from_ns)
            continue;
        bool is_inside = starts_with(seen->statement, facts->statement);
        outside_ns = is_inside ? 0 : outside_ns + sample->end_ns - sample->start_ns;
        from_ns = is_inside ? max_ns(sample->start_ns, floor_ns) : from_ns;
    }
    return from_ns;
}

/* A first pass compiles and loads before it launches anything. So it begins with the earliest cold
 * work that the statement of its first launch did, or that was done for that kernel. */
static void extend_first(struct analysis *analysis, struct pass *pass) {
    const struct call *calls = analysis->timeline.calls;
    const struct call *launch = &calls[pass->first];
    const struct call *lead = first_with_statement(analysis, pass);
    const char *statement = lead ? facts_of(analysis, lead->stack)->statement : NULL;
    size_t before = pass->first;
    while (before > 0 && !call_is_work(&calls[before - 1]))
        before--;
    int64_t last_work_ns = before ? calls[before - 1].end_ns : 0;
    for (size_t i = ledger_find(&analysis->ledger, pass->span.start_ns); i-- > 0;) {
        const struct cost *cost = &analysis->ledger.costs[i];
        int within = is_within(analysis, statement, cost->stack);
        bool is_its_load =
            cost->kernel != UNKNOWN && cost->kernel == launch->kernel &&
            cost->start_ns >= last_work_ns &&
            pass->span.start_ns - cost->end_ns -
                    spans_within(&analysis->timeline.overhead, cost->end_ns, pass->span.start_ns) <
                MS_NS;
        if (!is_its_load && within == 0)
            break;
        if (is_its_load || within == 1)
            pass->span.start_ns = cost->start_ns;
    }
    if (lead)
        pass->span.start_ns =
            sampled_start_ns(analysis, lead, pass->span.start_ns, analysis->timeline.origin_ns);
}

/* Cold work between two passes is the later one's. */
static void extend_later(struct analysis *analysis, struct pass *pass) {
    size_t first_cost = ledger_find(&analysis->ledger, pass[-1].span.end_ns);
    if (first_cost == analysis->ledger.count ||
        analysis->ledger.costs[first_cost].start_ns >= pass->span.end_ns)
        return;
    pass->span.start_ns = min_ns(pass->span.start_ns, analysis->ledger.costs[first_cost].start_ns);
    const struct call *lead = first_with_statement(analysis, pass);
    if (lead)
        pass->span.start_ns =
            sampled_start_ns(analysis, lead, pass->span.start_ns, pass[-1].span.end_ns);
}

static const struct call *first_of_key(const struct analysis *analysis, const struct pass *pass,
                                       uint32_t key) {
    for (size_t i = pass->first; i < pass->end; i++)
        if (analysis->timeline.calls[i].key == key)
            return &analysis->timeline.calls[i];
    return NULL;
}

/* A pass may launch one kernel from several lines, so only its first launches are compared. */
static bool is_warm_up(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    for (size_t i = 1, tried = 0; i < loop->count && tried < STACKS_COMPARED_MAX; i++) {
        for (size_t at = loop->passes[i].first;
             at < loop->passes[i].end && tried < STACKS_COMPARED_MAX; at++) {
            const struct call *later = &analysis->timeline.calls[at];
            if (later->kind != IS_LAUNCH || later->stack == UNKNOWN)
                continue;
            tried++;
            const struct call *first = first_of_key(analysis, &loop->passes[0], later->key);
            const struct stack_facts *a = facts_of(analysis, first ? first->stack : UNKNOWN);
            const struct stack_facts *b = facts_of(analysis, later->stack);
            if (a->has_lines && b->has_lines && a->statement != b->statement &&
                later == first_of_key(analysis, &loop->passes[i], later->key))
                return true;
        }
    }
    return false;
}

/* A loop may drift over a long run, so the passes before its first fold are the measure, if there
 * are enough of them. */
static size_t count_measurable(const struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    size_t count = 1;
    while (count < loop->count && (count < ENOUGH_TO_MEASURE || pass_follows(&loop->passes[count])))
        count++;
    while (count > 2 && loop->passes[count - 1].span.end_ns > analysis->timeline.cut_off_ns)
        count--;
    return count;
}

static bool is_plain(const struct analysis *analysis, const struct pass *pass) {
    return !ledger_has_cost(&analysis->ledger, pass->span) &&
           timeline_is_whole(&analysis->timeline, pass->span);
}

/* The one that takes the median time. Nothing shows where a loop's last pass ends, so it may lack
 * calls, and then a plain one before it stands in. */
static size_t find_reference(const struct analysis *analysis, size_t end) {
    const struct loop *loop = &analysis->loop;
    const struct pass *passes = loop->passes;
    size_t median = end - 1;
    while (median > 1 && pass_net_ns(&passes[median]) != loop->steady_ns)
        median--;
    if (passes[median].number != loop->total)
        return median;
    size_t nearest = median;
    int64_t least_ns = loop->slowest_usual_ns - loop->steady_ns;
    for (size_t i = end / 2; i < median; i++) {
        int64_t apart_ns = llabs(pass_net_ns(&passes[i]) - loop->steady_ns);
        if (apart_ns <= least_ns && is_plain(analysis, &passes[i])) {
            least_ns = apart_ns;
            nearest = i;
        }
    }
    return nearest;
}

/* From the later half of those, and if possible only the ones with no cost and no fold. */
static void measure_steady(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    size_t end = count_measurable(analysis);
    int64_t *times = xcalloc(end, sizeof *times);
    size_t count = 0;
    for (int any = 0; any < 2 && !count; any++)
        for (const struct pass *pass = &loop->passes[end / 2]; pass < &loop->passes[end]; pass++)
            if (any || is_plain(analysis, pass))
                times[count++] = pass_net_ns(pass);
    loop->steady_ns = quantile_of(times, count, 0.5);
    loop->slowest_usual_ns =
        max_ns(quantile_of(times, count, 0.95), loop->steady_ns + loop->steady_ns / 4 + 10 * US_NS);
    loop->reference = find_reference(analysis, end);
    count = 0;
    for (const struct pass *pass = &loop->passes[end / 2]; pass < &loop->passes[end]; pass++)
        if (pass > loop->passes && pass_follows(pass))
            times[count++] = pass->span.start_ns - pass[-1].span.end_ns;
    loop->between_ns = quantile_of(times, count, 0.5);
    free(times);
}

/* A warm-up that does less than a pass is part of the set-up. */
static void drop_slight_warm_up(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    if (!loop->first_is_warm_up || loop->count <= 2 || !pass_follows(&loop->passes[1]) ||
        pass_net_ns(&loop->passes[0]) > loop->slowest_usual_ns)
        return;
    memmove(loop->passes, loop->passes + 1, --loop->count * sizeof *loop->passes);
    for (size_t i = 0; i < loop->count; i++)
        loop->passes[i].number--;
    loop->total--;
    loop->anchor.stored -= loop->anchor.stored > 0;
    loop->first_is_warm_up = false;
    measure_steady(analysis);
}

static void settle(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    debug_log("passes", "%lld were found from %s", (long long)loop->total,
              loop->range_name ? "ranges" : "launches");
    if (!loop->count)
        return;
    if (!loop->range_name) {
        passes_mend(analysis);
        passes_extend_to_device(analysis);
    }
    loop->first_is_warm_up = !loop->range_name && is_warm_up(analysis);
    for (size_t i = 0; i < loop->count; i++) {
        struct pass *pass = &loop->passes[i];
        int64_t start_ns = pass->span.start_ns;
        if (!loop->range_name && (i == 0 || pass_follows(pass)))
            (i ? extend_later : extend_first)(analysis, pass);
        if (pass->span.start_ns != start_ns)
            pass->first = timeline_find(&analysis->timeline, pass->span.start_ns);
        pass->overhead_ns =
            spans_within(&analysis->timeline.overhead, pass->span.start_ns, pass->span.end_ns);
    }
    measure_steady(analysis);
}

void passes_find(struct analysis *analysis) {
    analysis->loop = main_loop_find(analysis->catalog, &analysis->timeline);
    settle(analysis);
    drop_slight_warm_up(analysis);
}

struct loop passes_find_later(struct analysis *analysis) {
    const struct loop before = analysis->loop;
    const struct pass *last = &before.passes[before.count - 1];
    if (before.has_more || last->number != before.total ||
        last->end == analysis->timeline.call_count)
        return (struct loop){0};
    /* That pass may have taken the next loop's first upload. */
    size_t from = last->end;
    while (from > last->first && analysis->timeline.calls[from - 1].kind != IS_LAUNCH)
        from--;
    analysis->loop = later_loop_find(analysis->catalog, &analysis->timeline, from);
    settle(analysis);
    struct loop later = analysis->loop;
    analysis->loop = before;
    for (size_t i = later.count; i-- > 0;) {
        later.passes[i].number += before.total;
        if (i && pass_net_ns(&later.passes[i]) <= later.slowest_usual_ns)
            later.steady_from = later.passes[i].number;
    }
    later.total += before.total;
    return later;
}
