#include "collector/analysis/passes.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/loop.h"
#include "collector/analysis/samples.h"
#include "collector/analysis/stack_facts.h"
#include "collector/analysis/timeline.h"
#include "collector/analysis/trials.h"
#include "collector/base/memory.h"

enum { STACKS_COMPARED_MAX = 256 };
enum { TRIFLE_SHARE = 20 }; /* a cost of less than one part in this leaves a pass steady */

static const struct event *first_with_statement(struct analysis *analysis,
                                                const struct pass *pass) {
    for (size_t i = pass->first; i < pass->end; i++)
        if (event_is_work(&analysis->events[i]) &&
            stack_facts_of(analysis, analysis->events[i].stack)->statement)
            return &analysis->events[i];
    /* The launch that a tuner chose is warm, and has no stack. Its trials' have the statement. */
    for (size_t i = pass->first; i-- > 0 && !event_is_work(&analysis->events[i]);)
        if (analysis->events[i].is_trial &&
            stack_facts_of(analysis, analysis->events[i].stack)->statement)
            return &analysis->events[i];
    return NULL;
}

/* Whether a stack is within the statement: 1, 0, or -1 if it can't tell. */
static int is_within(struct analysis *analysis, const char *statement, int64_t stack) {
    const char *other = stack_facts_of(analysis, stack)->statement;
    if (!statement || !other)
        return -1;
    return starts_with(other, statement) || starts_with(statement, other);
}

/* The earliest moment from which the thread's samples stay inside a script's statement. */
static int64_t sampled_start_ns(struct analysis *analysis, const struct event *lead,
                                int64_t from_ns, int64_t floor_ns) {
    const struct stack_facts *facts = stack_facts_of(analysis, lead->stack);
    const struct look *look =
        facts->is_script ? looks_from(analysis, lead->tid, from_ns - 1) : NULL;
    for (int64_t outside_ns = 0; look && look->end_ns > floor_ns && outside_ns <= TORN_NS;
         look = looks_step(analysis, look, -1)) {
        const struct stack_facts *seen = stack_facts_of(analysis, look->stack);
        if (!seen->is_script || look->start_ns >= from_ns)
            continue;
        bool is_inside = starts_with(seen->statement, facts->statement);
        outside_ns = is_inside ? 0 : outside_ns + look->end_ns - look->start_ns;
        from_ns = is_inside ? max_ns(look->start_ns, floor_ns) : from_ns;
    }
    return from_ns;
}

/* A first pass compiles and loads before it launches anything. So it begins with the earliest cold
 * work that the statement of its first launch did, or that was done for that kernel. */
static void extend_first(struct analysis *analysis, struct pass *pass) {
    const struct event *events = analysis->events;
    const struct event *launch = &events[pass->first];
    const struct event *lead = first_with_statement(analysis, pass);
    const char *statement = lead ? stack_facts_of(analysis, lead->stack)->statement : NULL;
    size_t before = pass->first;
    while (before > 0 && !event_is_work(&events[before - 1]))
        before--;
    int64_t last_work_ns = before ? events[before - 1].end_ns : 0;
    for (size_t i = costs_find(analysis, pass->start_ns); i-- > 0;) {
        const struct cost *cost = &analysis->costs[i];
        int within = is_within(analysis, statement, cost->stack);
        bool is_its_load = cost->kernel != UNKNOWN && cost->kernel == launch->kernel &&
                           cost->start_ns >= last_work_ns &&
                           pass->start_ns - cost->end_ns -
                                   spans_within(&analysis->overhead, cost->end_ns, pass->start_ns) <
                               MS_NS;
        if (!is_its_load && within == 0)
            break;
        if (is_its_load || within == 1)
            pass->start_ns = cost->start_ns;
    }
    if (lead)
        pass->start_ns = sampled_start_ns(analysis, lead, pass->start_ns, 0);
}

/* Cold work between two passes is the later one's. */
static void extend_later(struct analysis *analysis, struct pass *pass) {
    size_t first_cost = costs_find(analysis, pass[-1].end_ns);
    if (first_cost == analysis->cost_count || analysis->costs[first_cost].start_ns >= pass->end_ns)
        return;
    pass->start_ns = min_ns(pass->start_ns, analysis->costs[first_cost].start_ns);
    const struct event *lead = first_with_statement(analysis, pass);
    if (lead)
        pass->start_ns = sampled_start_ns(analysis, lead, pass->start_ns, pass[-1].end_ns);
}

static const struct event *first_of_key(const struct analysis *analysis, const struct pass *pass,
                                        uint32_t key) {
    for (size_t i = pass->first; i < pass->end; i++)
        if (analysis->events[i].key == key)
            return &analysis->events[i];
    return NULL;
}

/* A pass may launch one kernel from several lines, so only its first launches are compared. */
static bool is_warm_up(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    for (size_t i = 1, tried = 0; i < loop->count && tried < STACKS_COMPARED_MAX; i++) {
        for (size_t at = loop->passes[i].first;
             at < loop->passes[i].end && tried < STACKS_COMPARED_MAX; at++) {
            const struct event *later = &analysis->events[at];
            if (later->class != OP_KERNEL || later->stack == UNKNOWN)
                continue;
            tried++;
            const struct event *first = first_of_key(analysis, &loop->passes[0], later->key);
            const struct stack_facts *a = stack_facts_of(analysis, first ? first->stack : UNKNOWN);
            const struct stack_facts *b = stack_facts_of(analysis, later->stack);
            if (a->has_lines && b->has_lines && a->statement != b->statement &&
                later == first_of_key(analysis, &loop->passes[i], later->key))
                return true;
        }
    }
    return false;
}

/* Whether the program had been launching and waiting, again and again, before this loop. */
static bool follows_another_loop(const struct analysis *analysis) {
    size_t cycles = 0;
    bool launched = false;
    for (size_t i = 0; i < analysis->loop.passes[0].first; i++) {
        const struct event *event = &analysis->events[i];
        cycles += launched && event->waits;
        launched = !event->is_trial && (event->class == OP_KERNEL || (launched && !event->waits));
    }
    return cycles >= MUCH_FINER;
}

/* Of the later half of the passes whose calls were read, those with no measured cost. */
static void measure_steady(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    size_t read = loop->count;
    while (read > 2 && loop->passes[read - 1].end_ns > analysis->horizon_ns)
        read--;
    int64_t *times = xcalloc(read, sizeof *times);
    size_t count = 0;
    for (int any = 0; any < 2 && !count; any++)
        for (size_t i = read / 2; i < read; i++) {
            const struct pass *pass = &loop->passes[i];
            if (any || costs_find(analysis, pass->start_ns) == costs_find(analysis, pass->end_ns))
                times[count++] = pass_net_ns(pass);
        }
    loop->steady_ns = quantile_of(times, count, 0.5);
    loop->slowest_usual_ns =
        max_ns(quantile_of(times, count, 0.95), loop->steady_ns + loop->steady_ns / 4 + 10 * US_NS);
    for (loop->reference = read - 1; loop->reference > 1; loop->reference--)
        if (pass_net_ns(&loop->passes[loop->reference]) == loop->steady_ns)
            break;
    for (count = 0; count < read - read / 2; count++)
        times[count] =
            loop->passes[read - 1 - count].start_ns - loop->passes[read - 2 - count].end_ns;
    loop->between_ns = quantile_of(times, count, 0.5);
    free(times);
}

void passes_find(struct analysis *analysis) {
    trials_mark_named(analysis);
    size_t total = 0;
    for (size_t i = 0; i < analysis->event_count; i++)
        total += analysis->events[i].class == OP_KERNEL && !analysis->events[i].is_trial;
    struct loop *loop = &analysis->loop;
    size_t launches = loop_from_ranges(analysis);
    if (launches * 10 < total) {
        free(loop->passes);
        *loop = (struct loop){0};
        launches = loop_from_sequence(analysis);
    }
    if (loop->count < 2 || !analysis->events) {
        loop->count = 0;
        return;
    }
    loop->is_main = loop->range_name || (launches * 2 > total && !follows_another_loop(analysis));
    loop->first_is_warm_up = !loop->range_name && is_warm_up(analysis);
    for (size_t i = 0; i < loop->count; i++) {
        struct pass *pass = &loop->passes[i];
        if (!loop->range_name) {
            (i ? extend_later : extend_first)(analysis, pass);
            pass->first = timeline_find(analysis, pass->start_ns);
        }
        pass->overhead_ns = spans_within(&analysis->overhead, pass->start_ns, pass->end_ns);
    }
    measure_steady(analysis);

    /* A warm-up that does less than a pass is part of the set-up. */
    if (loop->first_is_warm_up && loop->count > 2 &&
        pass_net_ns(&loop->passes[0]) <= loop->slowest_usual_ns) {
        memmove(loop->passes, loop->passes + 1, --loop->count * sizeof *loop->passes);
        loop->stored -= loop->stored > 0;
        loop->first_is_warm_up = false;
        measure_steady(analysis);
    }
}

static bool is_cold(const struct loop *loop, const struct pass *pass) {
    return pass->cold_ns * TRIFLE_SHARE > loop->steady_ns;
}

static void store_loop(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    const struct event *anchor = loop->anchor;
    db_run(analysis->db,
           "INSERT INTO t_loop VALUES (?, :source, :name, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           INTS(analysis->process, (int64_t)loop->count, loop->is_cut_off || loop->has_overlaps,
                id_or_unknown((int64_t)loop->steady_from), loop->steady_ns, loop->between_ns,
                loop->first_is_warm_up, (int64_t)loop->stored,
                anchor ? loop->passes[loop->stored - 1].end_ns : UNKNOWN,
                anchor ? anchor->kernel : UNKNOWN, anchor ? anchor->name : UNKNOWN,
                (int64_t)loop->anchor_stride, loop->anchor_lead, (int64_t)loop->calls_in_pass),
           TEXTS(loop->range_name ? "ranges" : "launches", loop->range_name));
}

void passes_store(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    db_run(analysis->db, "DELETE FROM t_loop WHERE process = ?", INTS(analysis->process), NULL);
    db_run(analysis->db, "DELETE FROM t_pass WHERE process = ?", INTS(analysis->process), NULL);
    for (size_t i = 0, next = 0; i < loop->count; i++) {
        struct pass *pass = &loop->passes[i];
        for (; next < analysis->cost_count && analysis->costs[next].start_ns < pass->end_ns;
             next++) {
            struct cost *cost = &analysis->costs[next];
            if (cost->start_ns >= pass->start_ns) {
                cost->pass = i + 1;
                pass->cold_ns += cost->wall_ns;
            }
        }
        if (!loop->steady_from && !is_cold(loop, pass) &&
            pass_net_ns(pass) <= loop->slowest_usual_ns)
            loop->steady_from = i + 1;
        if (!loop->anchor || i < loop->stored)
            db_run(analysis->db, "INSERT INTO t_pass VALUES (?, ?, ?, ?, ?, ?, ?)",
                   INTS(analysis->process, (int64_t)i + 1, pass->start_ns,
                        pass->end_ns - pass->start_ns, pass->cold_ns,
                        loop->steady_from && !is_cold(loop, pass), pass->overhead_ns),
                   NULL);
    }
    if (loop->count)
        store_loop(analysis);
}
