#include "collector/analysis/stalls/repeats.h"

#include "collector/analysis/rules/rules.h"
#include "collector/analysis/stalls/fix.h"
#include "collector/analysis/stalls/turns.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/store/stalls.sql.h"

/* A warm-up also gives each of a few passes a new shape. */
enum { FEWEST_WITH_NEW_SHAPES = 8 };

/* It gives a piece of a plan that cause. REPEATED_END if the piece is of neither sort, or holds no
 * pass up. */
static enum repeated sort_piece(struct analysis *analysis, struct repeats *repeats,
                                struct cost *piece) {
    if (piece->tid != UNKNOWN && !keymap_find(&repeats->launchers, &piece->tid, sizeof piece->tid))
        return REPEATED_END;
    if (!facts_of(analysis, piece->stack)->tuner && name_plan(analysis, piece))
        return REPEATED_PLANS;
    return piece->cause == CAUSE_RUNTIME_COMPILE || cause_is_jit(piece->cause) ||
                   cause_is_load(piece->cause)
               ? REPEATED_CODE
               : REPEATED_END;
}

struct survey_of_pieces {
    struct analysis *analysis;
    struct repeats repeats;
    struct span later; /* from the end of the first pass to that of the loop */
    int64_t totals_ns[CAUSE_END];
    struct cost longest[CAUSE_END];
};

static void note(struct survey_of_pieces *survey, struct cost piece) {
    if (piece.start_ns < survey->later.start_ns || piece.start_ns >= survey->later.end_ns)
        return;
    enum repeated sort = sort_piece(survey->analysis, &survey->repeats, &piece);
    if (sort == REPEATED_END)
        return;
    struct repeat *repeat = &survey->repeats.of[sort];
    spans_add(&repeat->seen, piece.start_ns, piece.start_ns + piece.duration_ns);
    survey->totals_ns[piece.cause] += piece.duration_ns;
    if (piece.duration_ns > survey->longest[piece.cause].duration_ns)
        survey->longest[piece.cause] = piece;
    if (survey->totals_ns[piece.cause] >= survey->totals_ns[repeat->largest.cause])
        repeat->largest = survey->longest[piece.cause];
}

/* A sample that falls in a call has no stack, and nor has a call that is made often. */
static int64_t stack_around(struct analysis *analysis, const struct call *call) {
    const struct samples_by_thread *samples = &analysis->timeline.samples;
    const struct sample *before = sample_at(samples, call->tid, call->start_ns - MS_NS);
    const struct sample *after = sample_at(samples, call->tid, call->end_ns + MS_NS);
    return call->stack == UNKNOWN && before && after && facts_of(analysis, after->stack)->planner
               ? before->stack
               : call->stack;
}

static struct keymap find_launchers(const struct timeline *timeline) {
    struct keymap launchers = KEYMAP_OF(bool);
    int64_t last = UNKNOWN;
    for (const struct call *call = timeline->calls; call < timeline->calls + timeline->call_count;
         call++)
        if (call->kind == IS_LAUNCH && call->tid != last) {
            last = call->tid;
            keymap_get(&launchers, &last, sizeof last, NULL);
        }
    return launchers;
}

/* A library's line that makes plans and launches nothing stands for the native frames that a
 * sample lacks. Its value is the stack of such a call, or UNKNOWN. */
static struct keymap find_planning_lines(struct analysis *analysis) {
    const struct timeline *timeline = &analysis->timeline;
    struct keymap lines = KEYMAP_OF(int64_t);
    for (const struct call *call = timeline->calls; call < timeline->calls + timeline->call_count;
         call++) {
        const struct stack_facts *facts =
            call->stack == UNKNOWN ? NULL : facts_of(analysis, call->stack);
        if (!facts || !facts->library_line || (!facts->planner && call->kind != IS_LAUNCH))
            continue;
        bool added;
        int64_t *stack =
            keymap_get(&lines, &facts->library_line, sizeof facts->library_line, &added);
        *stack = !facts->planner ? UNKNOWN : added ? call->stack : *stack;
    }
    return lines;
}

static void note_all(struct survey_of_pieces *survey) {
    struct analysis *analysis = survey->analysis;
    const struct timeline *timeline = &analysis->timeline;
    for (size_t i = 0; i < analysis->ledger.count; i++)
        note(survey, analysis->ledger.costs[i]);
    for (size_t i = analysis->loop.passes[0].end; i < timeline->call_count; i++) {
        const struct call *call = &timeline->calls[i];
        if (call->kind <= IS_WAIT)
            continue;
        struct cost piece = cost_of(CAUSE_DRIVER_SETUP, call->tid, call->start_ns, call->end_ns);
        piece.stack = stack_around(analysis, call);
        note(survey, piece);
    }
    struct keymap lines = find_planning_lines(analysis);
    for (size_t i = 0; i < timeline->samples.count; i++) {
        const struct sample *sample = &timeline->samples.items[i];
        if (sample->start_ns < survey->later.start_ns)
            continue;
        struct work work = work_on_stack(analysis, sample->stack);
        struct cost piece = cost_of(work.cause, sample->tid, sample->start_ns, sample->end_ns);
        piece.subject = work.subject;
        const char *line = facts_of(analysis, sample->stack)->library_line;
        const int64_t *planning = keymap_find(&lines, &line, sizeof line);
        piece.stack = planning && *planning != UNKNOWN ? *planning : sample->stack;
        note(survey, piece);
    }
    keymap_clear(&lines, NULL);
}

static bool is_seen(struct repeat *repeat, const struct call *call) {
    return spans_within(&repeat->seen, call->start_ns, call->end_ns) * 2 >
           call->end_ns - call->start_ns;
}

/* A library works between its calls too, and first unloads what it made before. Samples say little
 * about so short a time, and may lack the frames. */
static void join_calls(struct analysis *analysis, struct repeat *repeat) {
    const struct timeline *timeline = &analysis->timeline;
    struct spans joined = {0};
    const struct call *later = NULL;
    for (size_t i = timeline->call_count; i-- > analysis->loop.passes[0].end;) {
        const struct call *call = &timeline->calls[i];
        bool is_next = later && later->tid == call->tid && later->start_ns - call->end_ns <= MS_NS;
        bool is_part = call->kind > IS_WAIT &&
                       (is_seen(repeat, call) ||
                        (is_next && strstr(name_of_call(analysis->catalog, call->name), "Unload")));
        if (is_part && is_next)
            spans_add(&joined, call->start_ns, later->start_ns);
        later = is_part ? call : NULL;
    }
    spans_add_all(&repeat->seen, &joined);
    spans_free(&joined);
}

static bool is_same_work(const struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    struct keymap signatures = KEYMAP_OF(bool);
    for (size_t i = 1; i < loop->count; i++) {
        uint64_t signature = pass_signature(&analysis->timeline, &loop->passes[i]);
        keymap_get(&signatures, &signature, sizeof signature, NULL);
    }
    bool is_same = keymap_count(&signatures) * 2 < loop->count;
    keymap_clear(&signatures, NULL);
    return is_same;
}

static int64_t net_within(struct analysis *analysis, struct spans *spans, struct span span) {
    int64_t ns = 0;
    for (struct span gap; spans_next_gap(&analysis->timeline.overhead, &span, &gap);)
        ns += spans_within(spans, gap.start_ns, gap.end_ns);
    return ns;
}

static void judge(struct analysis *analysis, struct repeat *repeat) {
    const struct loop *loop = &analysis->loop;
    int64_t *times = xcalloc(loop->count, sizeof *times);
    int64_t *turns = xcalloc(loop->count, sizeof *turns);
    size_t count = 0;
    for (const struct pass *pass = loop->passes + 1; pass < loop->passes + loop->count; pass++) {
        struct span turn = {pass[-1].span.end_ns, pass->span.end_ns};
        if (!pass_follows(pass) || !timeline_is_whole(&analysis->timeline, pass->span))
            continue;
        times[count] = net_within(analysis, &repeat->seen, turn);
        turns[count++] =
            pass_net_ns(pass) + spans_within(&repeat->seen, turn.start_ns, pass->span.start_ns);
    }
    bool lasts = count >= FEWEST_REPEATS && (times[count - 1] || times[count - 2]);
    int64_t ns = quantile_of(times, count, 0.5);
    repeat->pass_ns = quantile_of(turns, count, 0.5);
    if (lasts && times[count / 4] > 0 && is_real_part(ns, repeat->pass_ns)) {
        repeat->is_same_work = is_same_work(analysis);
        /* Kernels that are new in each pass have to be loaded, whatever the program does. */
        bool is_avoidable =
            count >= FEWEST_WITH_NEW_SHAPES && !cause_is_load(repeat->largest.cause);
        repeat->ns = repeat->is_same_work || is_avoidable ? ns : 0;
    }
    free(times);
    free(turns);
}

/* To the end of the run, if the last pass is not kept. */
static struct span stretch_after(const struct loop *loop, const struct pass *pass,
                                 int64_t *passes) {
    bool is_last = pass + 1 == loop->passes + loop->count;
    *passes = (is_last ? loop->total : pass[1].number) - pass->number;
    return (struct span){pass->span.end_ns, !is_last      ? pass[1].span.end_ns
                                            : *passes > 0 ? INT64_MAX
                                                          : pass->span.end_ns};
}

static void choose_taken(const struct loop *loop, struct repeat *repeat) {
    for (const struct pass *pass = loop->passes; pass < loop->passes + loop->count; pass++) {
        int64_t passes;
        struct span stretch = stretch_after(loop, pass, &passes);
        if (passes > 0 && spans_within(&repeat->seen, stretch.start_ns, stretch.end_ns) / passes <=
                              FAR_MORE * repeat->ns)
            spans_add(&repeat->taken, stretch.start_ns, stretch.end_ns);
    }
}

struct repeats repeats_find(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    if (!loop->is_main || loop->count <= FEWEST_REPEATS)
        return (struct repeats){0};
    int64_t passes;
    struct survey_of_pieces survey = {
        analysis, .repeats.launchers = find_launchers(&analysis->timeline),
        .later = {loop->passes[0].span.end_ns,
                  stretch_after(loop, &loop->passes[loop->count - 1], &passes).end_ns}};
    note_all(&survey);
    for (struct repeat *each = survey.repeats.of; each < survey.repeats.of + REPEATED_END; each++) {
        if (!each->seen.count)
            continue;
        join_calls(analysis, each);
        judge(analysis, each);
        if (each->ns)
            choose_taken(loop, each);
    }
    return survey.repeats;
}

/* The first pass keeps its costs, but a warm-up can't spare it what every pass pays. */
void repeats_take(struct analysis *analysis, struct repeats *repeats) {
    int64_t left_ns[] = {repeats->of[REPEATED_PLANS].ns, repeats->of[REPEATED_CODE].ns};
    if (!left_ns[REPEATED_PLANS] && !left_ns[REPEATED_CODE])
        return;
    struct ledger *ledger = &analysis->ledger;
    struct span first = analysis->loop.passes[0].span;
    for (size_t i = ledger_find(ledger, first.start_ns); i < ledger->count; i++) {
        struct cost *cost = &ledger->costs[i];
        struct cost piece = *cost;
        enum repeated sort = sort_piece(analysis, repeats, &piece);
        if (sort == REPEATED_END || !repeats->of[sort].ns)
            continue;
        struct repeat *repeat = &repeats->of[sort];
        if (cost->start_ns < first.end_ns) {
            cost->repeated_ns = min_ns(cost->wall_ns, left_ns[sort]);
            left_ns[sort] -= cost->repeated_ns;
        } else if (spans_within(&repeat->taken, cost->start_ns, cost->start_ns + 1) &&
                   cost->duration_ns <= FAR_MORE * repeat->ns) {
            spans_add(&repeat->seen, cost->start_ns, cost->start_ns + cost->duration_ns);
            *ARRAY_APPEND(ledger->repeated, ledger->repeated_count) = piece;
            cost->duration_ns = 0;
        }
    }
    ledger_settle(ledger);
}

/* Of the time that the ledger no longer has. Returns their sum. */
static int64_t store_rows(struct analysis *analysis, struct repeat *repeat) {
    struct catalog *catalog = analysis->catalog;
    struct spans paid_once = {0};
    for (size_t i = 0; i < analysis->ledger.count; i++) {
        const struct cost *cost = &analysis->ledger.costs[i];
        spans_add(&paid_once, cost->start_ns, cost->start_ns + cost->duration_ns);
    }
    int64_t total_ns = 0;
    spans_join(&repeat->seen);
    for (size_t i = 0; i < repeat->seen.count; i++) {
        for (struct span rest = repeat->seen.items[i], part;
             spans_next_gap(&paid_once, &rest, &part);) {
            int64_t ns = net_within(analysis, &repeat->taken, part);
            if (ns > 0)
                sql_stalls_add_repeat(catalog->db, catalog->process,
                                      causes[repeat->largest.cause].name, part.start_ns, ns,
                                      repeat->largest.subject, repeat->largest.stack);
            total_ns += ns;
        }
    }
    spans_free(&paid_once);
    return total_ns;
}

static void store_finding(struct analysis *analysis, const struct repeat *repeat, int64_t ns) {
    struct catalog *catalog = analysis->catalog;
    const struct cost *largest = &repeat->largest;
    const char *doing = largest->cause == CAUSE_PLAN_BUILD ? "makes plans"
                        : cause_is_load(largest->cause)    ? "loads code"
                                                           : "compiles and loads code";
    char *evidence = string_format(
        "each pass %s%s%s %s: %s of its %s", doing, largest->subject ? " in " : "",
        largest->subject ? largest->subject : "",
        repeat->is_same_work ? "again, for the same launches" : "for a new shape or kernel",
        figure_time(repeat->ns).text, figure_time(repeat->pass_ns).text);
    sql_stalls_add_finding(catalog->db, catalog->process, causes[largest->cause].name, ns, evidence,
                           fix_for_repeats(analysis, largest, repeat->is_same_work), largest->stack,
                           loop_steady_pass(&analysis->loop)->number, largest->subject);
    free(evidence);
}

void repeats_store(struct analysis *analysis, struct repeats *repeats) {
    sql_stalls_forget_repeats(analysis->catalog->db, analysis->catalog->process);
    for (struct repeat *each = repeats->of; each < repeats->of + REPEATED_END; each++) {
        int64_t ns = each->ns ? store_rows(analysis, each) : 0;
        if (ns > 0)
            store_finding(analysis, each, ns);
        spans_free(&each->seen);
        spans_free(&each->taken);
    }
    keymap_clear(&repeats->launchers, NULL);
}
