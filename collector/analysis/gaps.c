#include "collector/analysis/gaps.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/samples.h"
#include "collector/analysis/stack_facts.h"
#include "collector/analysis/timeline.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

/* Code that steady passes run for even this small a share of the time is not run just once. */
enum { USUAL_SHARE = 50, FEWEST_FAULTS_TOLD = 100, STEPS_MAX = 1000 };

#define NEAR_NS (1500 * US_NS) /* a sample stands for a gap too short to have had its own */
#define HELPER_NEAR_NS (5 * MS_NS)
#define HELPER_STEP_NS MS_NS
#define ABSENT_NS                                                                                  \
    (100 * MS_NS) /* with no look for this long, a thread was idle and not followed                \
                   */
#define SMALLEST_ROW_NS (5 * US_NS)
#define SMALLEST_EXCESS_NS (20 * US_NS)

struct piece {
    struct span span;
    int64_t tid;
    const struct look *look; /* NULL if nothing was seen */
    bool is_helper;          /* the look is at another thread, which this one waited for */
    bool is_by_cold_call;
    struct cost work; /* its cause, scope and subject */
};

struct identity {
    const char *owner;
    const char *function;
    const char *state;
};

struct usual {
    int64_t ns;
    int64_t samples;
};

static struct identity identity_of(struct analysis *analysis, const struct look *look) {
    const struct stack_facts *facts = stack_facts_of(analysis, look->stack);
    return (struct identity){facts->owner, facts->function, look->state};
}

/* The time is for each pass that was sampled. */
void gaps_init(struct gaps *gaps, struct analysis *analysis) {
    *gaps = (struct gaps){analysis, KEYMAP_OF(struct usual)};
    const struct loop *loop = &analysis->loop;
    struct spans steady = {0};
    int64_t passes = 0;
    for (size_t i = 1; i < loop->count && loop->passes[i].start_ns < analysis->sampled_until_ns;
         i++) {
        const struct pass *pass = &loop->passes[i];
        if (costs_find(analysis, pass->start_ns) == costs_find(analysis, pass->end_ns)) {
            spans_add(&steady, pass[-1].end_ns, pass->end_ns);
            passes++;
        }
    }
    for (const struct look *look = analysis->looks;
         passes && look < analysis->looks + analysis->look_count; look++) {
        int64_t ns = spans_within(&steady, look->start_ns, look->end_ns);
        if (ns == 0)
            continue;
        struct identity identity = identity_of(analysis, look);
        struct usual *usual = keymap_get(&gaps->usual, &identity, sizeof identity, NULL);
        usual->ns += ns / passes;
        usual->samples += ns * max_ns(look->samples, 1) / (look->end_ns - look->start_ns);
    }
    spans_free(&steady);
}

void gaps_free(struct gaps *gaps) {
    keymap_clear(&gaps->usual, NULL);
}

bool gaps_name_work(struct analysis *analysis, int64_t stack, struct cost *cost) {
    const struct stack_facts *facts = stack_facts_of(analysis, stack);
    const struct activity *activity = facts->activity;
    cost->cause = activity ? activity->cause : "host_work";
    cost->scope = activity ? activity->scope : "process";
    cost->subject = activity                             ? activity->name
                    : facts->is_users && facts->function ? facts->function
                                                         : facts->owner;
    return !cost_is(cost, "host_work");
}

static bool names_code(const struct look *look) {
    return look && (look->stack != UNKNOWN || look->detail);
}

/* Whether the look's next sample from this moment on found the thread between calls. One that found
 * it inside a call says nothing about the gap next to that. */
static bool saw_gap(struct analysis *analysis, const struct look *look, int64_t ns) {
    int64_t each_ns = look->samples ? (look->end_ns - look->start_ns) / look->samples : NEAR_NS / 3;
    int64_t ahead_ns = max_ns(look->end_ns - max_ns(ns, look->start_ns) - 1, 0);
    int64_t taken_ns = look->end_ns - ahead_ns / max_ns(each_ns, 1) * each_ns;
    return spans_within(&analysis->busy, taken_ns - 1, taken_ns) == 0;
}

static const struct look *nearest_named(struct analysis *analysis, int64_t tid, int64_t ns,
                                        int64_t reach_ns) {
    const struct look *after = looks_from(analysis, tid, ns - reach_ns);
    const struct look *best = NULL;
    int64_t best_ns = reach_ns;
    for (; after && after->start_ns < ns + reach_ns; after = looks_step(analysis, after, 1)) {
        int64_t distance_ns = max_ns(max_ns(after->start_ns - ns, ns - after->end_ns), 0);
        if (after->stack != UNKNOWN && distance_ns < best_ns && !look_is(after, "waiting") &&
            (look_is(after, "running") || distance_ns == 0) && saw_gap(analysis, after, ns)) {
            best = after;
            best_ns = distance_ns;
        }
    }
    return best;
}

static const struct look *find_helper(struct analysis *analysis, int64_t waiter, int64_t likely,
                                      int64_t ns) {
    for (int64_t reach_ns = 1; reach_ns <= HELPER_NEAR_NS; reach_ns += HELPER_NEAR_NS - 1) {
        for (size_t i = 0; i <= analysis->sampled_tid_count; i++) {
            int64_t tid = i ? analysis->sampled_tids[i - 1] : likely;
            const struct look *look = tid == waiter ? NULL : looks_at(analysis, tid, ns);
            if (look_is(look, "compiler"))
                return look;
            look = tid == waiter ? NULL : nearest_named(analysis, tid, ns, reach_ns);
            if (look && !look_is(look, "asleep"))
                return look;
        }
    }
    return NULL;
}

/* A compiler may hand its work to other threads, whose own stacks don't say what it is for. */
static const struct look *find_waiting_compiler(struct analysis *analysis, int64_t ns) {
    for (size_t i = 0; i < analysis->sampled_tid_count; i++) {
        const struct look *look = looks_at(analysis, analysis->sampled_tids[i], ns);
        const struct activity *activity =
            look ? stack_facts_of(analysis, look->stack)->activity : NULL;
        if (look_is(look, "waiting") && activity && strcmp(activity->cause, "runtime_compile") == 0)
            return look;
    }
    return NULL;
}

/* Finds the look that stands for the start of `piece`, which it shortens to the time for which that
 * holds. `previous` is the thread of the call before the gap. */
static void choose_look(struct analysis *analysis, struct piece *piece, int64_t previous) {
    int64_t ns = piece->span.start_ns;
    const struct look *own = looks_from(analysis, piece->tid, ns);
    bool covered = own && own->start_ns <= ns;
    if (own)
        piece->span.end_ns = min_ns(piece->span.end_ns, covered ? own->end_ns : own->start_ns);
    piece->look = covered && saw_gap(analysis, own, ns) ? own : NULL;
    bool is_waiting = look_is(piece->look, "waiting");
    if (ns >= analysis->sampled_until_ns || (!is_waiting && names_code(piece->look)))
        return;

    piece->span.end_ns = min_ns(piece->span.end_ns,
                                ns + max_ns(HELPER_STEP_NS, (piece->span.end_ns - ns) / STEPS_MAX));
    int64_t middle_ns = ns + (piece->span.end_ns - ns) / 2;
    const struct look *other =
        is_waiting ? NULL : nearest_named(analysis, piece->tid, middle_ns, NEAR_NS);
    const struct look *before = own && !covered ? looks_step(analysis, own, -1) : NULL;
    bool is_absent = !covered && (previous != piece->tid || !before ||
                                  own->start_ns - before->end_ns > ABSENT_NS);
    if (!other && (is_waiting || is_absent)) {
        other = find_helper(analysis, piece->tid, previous, middle_ns);
        piece->is_helper = other && is_waiting;
        piece->tid = other && is_absent ? other->tid : piece->tid;
    }
    piece->look = other ? other : piece->look;
}

static void name_piece(struct analysis *analysis, struct piece *piece) {
    const struct look *look = piece->look;
    struct cost *work = &piece->work;
    bool is_named = gaps_name_work(analysis, look ? look->stack : UNKNOWN, work);
    const struct look *compiler =
        is_named ? NULL : find_waiting_compiler(analysis, piece->span.start_ns);
    if (compiler) {
        gaps_name_work(analysis, compiler->stack, work);
        piece->look = look = names_code(look) ? look : compiler;
        piece->is_helper = look->tid != compiler->tid;
        piece->tid = compiler->tid;
    } else if (look && look_is(look, "compiler") && !cost_is(work, "runtime_compile")) {
        *work = (struct cost){"runtime_compile", "kernel", look->detail};
    } else if (!names_code(look)) {
        *work = (struct cost){"unexplained"};
    } else if (look_is(look, "disk")) {
        work->scope = "machine";
    }
    if (!work->subject && names_code(look))
        work->subject = look->detail;
}

static struct piece *cut_pieces(struct analysis *analysis, struct span rest, size_t *count) {
    struct piece *pieces = NULL;
    for (struct span gap; spans_next_gap(&analysis->busy, &rest, &gap);) {
        size_t next = timeline_find(analysis, gap.end_ns);
        size_t last = next ? next - 1 : 0;
        int64_t previous = analysis->events[last].tid;
        int64_t tid = next < analysis->event_count ? analysis->events[next].tid : previous;
        bool is_by_cold_call =
            spans_within(&analysis->measured, gap.start_ns - MS_NS, gap.end_ns + MS_NS) > 0;
        while (gap.start_ns < gap.end_ns) {
            struct piece piece = {gap, tid, .is_by_cold_call = is_by_cold_call};
            choose_look(analysis, &piece, previous);
            name_piece(analysis, &piece);
            gap.start_ns = piece.span.end_ns;
            *ARRAY_APPEND(pieces, *count) = piece;
        }
    }
    return pieces;
}

static int64_t length_of(const struct piece *piece) {
    return piece->span.end_ns - piece->span.start_ns;
}

static bool is_wanted(struct analysis *analysis, const struct piece *piece, enum gap_rule rule) {
    if (rule == GAPS_OF_SAME_WORK || cost_is(&piece->work, "runtime_compile"))
        return true;
    if (rule == GAPS_OF_COMPILERS || !names_code(piece->look) || look_is(piece->look, "waiting"))
        return false;
    if (rule != GAPS_OF_SET_UP)
        return true;
    return cost_is(&piece->work, "library_init")
               ? piece->is_by_cold_call
               : stack_facts_of(analysis, piece->look->stack)->activity != NULL;
}

static int64_t shorten(struct piece *piece, int64_t by_ns) {
    by_ns = min_ns(max_ns(by_ns, 0), length_of(piece));
    piece->span.end_ns -= by_ns;
    return by_ns;
}

/* More time in a function that steady passes run too is more work, and not work done once. Where
 * the passes launch the same, only the user's own code is given that benefit of the doubt. */
static int64_t remove_usual_code(struct gaps *gaps, struct piece *pieces, size_t count,
                                 enum gap_rule rule, int64_t usual_ns) {
    struct keymap totals = KEYMAP_OF(int64_t);
    int64_t removed_ns = 0;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (struct piece *piece = pieces; piece < pieces + count; piece++) {
            if (!names_code(piece->look) || cost_is(&piece->work, "runtime_compile"))
                continue;
            struct identity identity = identity_of(gaps->analysis, piece->look);
            int64_t *total_ns = keymap_get(&totals, &identity, sizeof identity, NULL);
            const struct usual *usual = keymap_find(&gaps->usual, &identity, sizeof identity);
            if (sweep == 0)
                *total_ns += length_of(piece);
            else if (!usual || usual->samples < 2)
                continue;
            else if (usual->ns * USUAL_SHARE >= *total_ns &&
                     (rule != GAPS_OF_SAME_WORK ||
                      stack_facts_of(gaps->analysis, piece->look->stack)->is_users))
                removed_ns += shorten(piece, INT64_MAX);
            else
                removed_ns += shorten(piece, usual_ns - removed_ns);
        }
    }
    keymap_clear(&totals, NULL);
    return removed_ns;
}

static const char *describe_state(const struct look *look) {
    return look_is(look, "running")    ? "computing"
           : look_is(look, "disk")     ? "waiting for the disk"
           : look_is(look, "asleep")   ? "asleep"
           : look_is(look, "compiler") ? "waiting for the child process"
                                       : "waiting";
}

static char *describe(struct analysis *analysis, const struct piece *piece, int64_t samples,
                      int64_t faults) {
    const struct look *look = piece->look;
    if (!names_code(look))
        return look ? concat("the thread was ", describe_state(look),
                             ", in code that could not be seen", NULL)
                    : xstrdup("host time beyond a steady pass's, with no sample in it");
    const struct stack_facts *facts = stack_facts_of(analysis, look->stack);
    char *text = piece->is_helper ? string_format("waiting for thread %lld, which was %s",
                                                  (long long)look->tid, describe_state(look))
                                  : xstrdup(describe_state(look));
    if (look_is(look, "compiler"))
        text = reconcat(text, text, " ", look->detail, NULL);
    else if (facts->function)
        text = reconcat(text, text, " in ", facts->function, " (", facts->owner, ")", NULL);
    else
        text = reconcat(text, text, " in ", facts->owner ? facts->owner : look->detail, NULL);
    text = reconcat(text, text, ": ", figure_count(samples).text,
                    samples == 1 ? " sample" : " samples", NULL);
    if (faults >= FEWEST_FAULTS_TOLD)
        text = reconcat(text, text, ", ", figure_count(faults).text, " page faults", NULL);
    return text;
}

static bool is_same_work(const struct piece *a, const struct piece *b) {
    return a->span.end_ns == b->span.start_ns && cost_is(&a->work, b->work.cause) &&
           a->work.subject == b->work.subject && a->is_helper == b->is_helper && a->tid == b->tid &&
           (a->look ? b->look && a->look->state == b->look->state : !b->look);
}

/* The longest piece of the function that has most of the time. */
static const struct piece *find_largest(struct analysis *analysis, const struct piece *first,
                                        const struct piece *end) {
    struct keymap totals = KEYMAP_OF(int64_t);
    const struct piece *largest = first;
    int64_t most_ns = 0;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (const struct piece *piece = first; piece < end && piece->look; piece++) {
            struct identity identity = identity_of(analysis, piece->look);
            int64_t *total_ns = keymap_get(&totals, &identity, sizeof identity, NULL);
            if (sweep == 0) {
                *total_ns += length_of(piece);
            } else if (*total_ns > most_ns ||
                       (*total_ns == most_ns && length_of(piece) > length_of(largest))) {
                most_ns = *total_ns;
                largest = piece;
            }
        }
    }
    keymap_clear(&totals, NULL);
    return largest;
}

/* Neighbours that are the same work make one row. */
static void add_row(struct analysis *analysis, const struct piece *first, const struct piece *end) {
    double samples = 0;
    double faults = 0;
    for (const struct piece *piece = first; piece < end && piece->look; piece++) {
        double share = (double)length_of(piece) /
                       (double)max_ns(piece->look->end_ns - piece->look->start_ns, 1);
        samples += (share < 1 ? share : 1) * (double)piece->look->samples;
        faults += (share < 1 ? share : 1) * (double)piece->look->faults;
    }
    const struct piece *largest = find_largest(analysis, first, end);
    struct cost cost = cost_of(largest->work.cause, largest->work.scope, first->tid,
                               first->span.start_ns, end[-1].span.end_ns);
    cost.subject = largest->work.subject;
    cost.is_inferred = cost.is_gap = true;
    cost.is_idle = look_is(largest->look, "waiting");
    if (names_code(largest->look)) {
        cost.stack = largest->look->stack;
        cost.samples = max_ns((int64_t)(samples + 0.5), 1);
    }
    char *evidence = describe(analysis, largest, cost.samples, (int64_t)faults);
    costs_add(analysis, cost, "%s", evidence);
    free(evidence);
}

void gaps_explain(struct gaps *gaps, struct span stretch, enum gap_rule rule, int64_t usual_ns) {
    struct analysis *analysis = gaps->analysis;
    int64_t free_ns = stretch.end_ns - stretch.start_ns -
                      spans_within(&analysis->busy, stretch.start_ns, stretch.end_ns);
    if (!analysis->event_count || free_ns - usual_ns < max_ns(SMALLEST_EXCESS_NS, usual_ns / 4))
        return;
    size_t count = 0;
    struct piece *pieces = cut_pieces(analysis, stretch, &count);
    if (!pieces)
        return;
    usual_ns -= remove_usual_code(gaps, pieces, count, rule, usual_ns);
    for (size_t i = count; i-- > 0;) {
        usual_ns -= shorten(&pieces[i], usual_ns);
        if (!is_wanted(analysis, &pieces[i], rule))
            shorten(&pieces[i], INT64_MAX);
    }
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && length_of(&pieces[end]) > 0 &&
                              is_same_work(&pieces[end - 1], &pieces[end]);)
            end++;
        if (pieces[end - 1].span.end_ns - pieces[first].span.start_ns >= SMALLEST_ROW_NS)
            add_row(analysis, &pieces[first], &pieces[end]);
    }
    free(pieces);
}
