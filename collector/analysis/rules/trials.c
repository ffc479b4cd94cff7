/* Which calls are a tuner's trials. Few calls have a stack, and a sample stands for many calls. So
 * those only say roughly when a tuner ran, and the rest follows from how one works: it launches
 * candidates, waits, and reads timers. A round is a thread's calls up to and with its next waits
 * and the timers that follow them. */
#include "collector/analysis/rules/rules.h"

#include "collector/base/memory.h"

enum { TIMERS_OF_A_BENCH = 4, BUILDING_SHARE = 10 };

#define NEAR_NS (200 * MS_NS)

struct marking {
    struct analysis *analysis;
    struct call *calls;
    size_t count;
    struct spans *tuning;
    bool *is_tried; /* by key: a tuner's stack or timers show it */
};

/* A tuner's trials are a loop too, and must not pass for the program's. Only some calls have
 * stacks, so those between two that were tuning are taken to be. */
struct spans trials_find_spans(struct analysis *analysis) {
    struct spans tuning = {0};
    const struct sample *last = NULL;
    for (size_t i = 0; i < analysis->timeline.samples.count; i++) {
        const struct sample *sample = &analysis->timeline.samples.items[i];
        const struct stack_facts *facts = facts_of(analysis, sample->stack);
        if (facts->tuner)
            spans_add(&tuning, last && last->tid == sample->tid ? last->start_ns : sample->start_ns,
                      sample->end_ns);
        bool has_left = facts->is_script && last && sample->start_ns - last->end_ns > MISREAD_NS;
        last = facts->tuner ? sample : has_left ? NULL : last;
    }
    const struct call *open = NULL;
    for (size_t i = 0; i < analysis->timeline.call_count; i++) {
        const struct call *call = &analysis->timeline.calls[i];
        if (call->stack == UNKNOWN)
            continue;
        bool is_tuning = facts_of(analysis, call->stack)->tuner != NULL;
        if (is_tuning) {
            bool joins =
                open && open->tid == call->tid && call->start_ns - open->end_ns < 20 * MS_NS;
            spans_add(&tuning, joins ? open->start_ns : call->start_ns, call->end_ns);
        }
        open = is_tuning ? call : NULL;
    }
    return tuning;
}

static bool has_tuner(struct marking *marking, const struct call *call) {
    return facts_of(marking->analysis, call->stack)->tuner != NULL;
}

/* A stack with none of the user's frames may have been cut short before the tuner's. */
static bool is_the_programs(struct marking *marking, const struct call *call) {
    const struct stack_facts *facts = facts_of(marking->analysis, call->stack);
    return !facts->tuner && facts->statement;
}

/* A tuner may have threads of its own, for which the loop's thread waits. Between two launches of
 * that, a thread that is once seen to tune does so throughout. */
static void mark_tuning_threads(struct marking *marking) {
    struct call *calls = marking->calls;
    int64_t loop_tid = UNKNOWN;
    for (size_t i = marking->count; i-- > 0 && loop_tid == UNKNOWN;)
        if (calls[i].kind == IS_LAUNCH)
            loop_tid = calls[i].tid;
    for (size_t first = 0, end; first < marking->count; first = end + 1) {
        struct keymap tuners = KEYMAP_OF(bool);
        for (end = first;
             end < marking->count && (calls[end].tid != loop_tid || calls[end].kind != IS_LAUNCH);
             end++)
            if (calls[end].tid != loop_tid && calls[end].is_trial &&
                !facts_of(marking->analysis, calls[end].stack)->has_script &&
                has_tuner(marking, &calls[end]))
                keymap_get(&tuners, &calls[end].tid, sizeof calls[end].tid, NULL);
        for (struct call *call = &calls[first]; keymap_count(&tuners) && call < &calls[end]; call++)
            call->is_trial |= keymap_find(&tuners, &call->tid, sizeof call->tid) &&
                              !is_the_programs(marking, call);
        keymap_clear(&tuners, NULL);
    }
}

struct round {
    struct call *first;
    struct call *end;
    size_t timers;
    const struct call *last_launch;
    uint64_t signature;
    bool has_tuner;
    bool waits;
};

static struct round read_round(struct marking *marking, struct call *first) {
    struct round round = {first, first};
    for (; round.end < marking->calls + marking->count && round.end->tid == first->tid;
         round.end++) {
        struct call *call = round.end;
        if (round.waits && call->kind != IS_TIMER && (call->kind != IS_WAIT || round.timers))
            break;
        round.waits |= call->kind == IS_WAIT;
        round.timers += call->kind == IS_TIMER;
        round.last_launch = call->kind == IS_LAUNCH ? call : round.last_launch;
        round.signature += call->kind == IS_LAUNCH ? call_signature(call) : 0;
        round.has_tuner |= call->kind <= IS_WAIT && has_tuner(marking, call);
    }
    return round;
}

static void note_tried(struct marking *marking, struct round round) {
    for (const struct call *call = round.first; call < round.end; call++)
        marking->is_tried[call->key] |=
            has_tuner(marking, call) ||
            (call->is_trial && round.timers >= (call == round.last_launch ? 1 : TIMERS_OF_A_BENCH));
}

/* Timed trials go on to the end of their round, though no sample may show that. */
static void mark_to_timers(struct marking *marking, struct round round) {
    bool has_begun = false;
    for (struct call *call = round.first; round.timers && call < round.end; call++) {
        if (is_the_programs(marking, call) ||
            (call->kind < IS_WAIT && !marking->is_tried[call->key]))
            has_begun = false;
        else
            has_begun = call->is_trial |= has_begun;
    }
}

/* The program's own work may lie between two trials: all that was never tried, and rounds that are
 * neither timed nor the warm-up for one that is. */
static void unmark_programs(struct marking *marking, struct round round, struct round next) {
    bool is_untimed = round.waits && !round.timers && !round.has_tuner && !next.timers;
    bool follows_work = false;
    for (struct call *call = round.first; call < round.end; call++) {
        if (call->kind > IS_WAIT || has_tuner(marking, call))
            continue;
        if (is_untimed || (call->kind == IS_WAIT ? follows_work : !marking->is_tried[call->key]))
            call->is_trial = false;
        follows_work = !call->is_trial && !round.timers;
    }
}

/* Where a round's last run of tried calls begins. */
static struct call *find_tried(struct marking *marking, struct round round) {
    struct call *first = round.end;
    while (first > round.first && !is_the_programs(marking, first - 1) &&
           (first[-1].kind >= IS_WAIT || marking->is_tried[first[-1].key]))
        first--;
    return first;
}

/* A native tuner is in no sample without perf events, and candidates that were loaded before get no
 * stack. But it times one after another, perhaps each after a warm-up, where a loop would time the
 * same again. */
static void mark_candidates(struct marking *marking, struct round round, struct round next) {
    struct span near = {round.first->start_ns - NEAR_NS, round.first->start_ns + NEAR_NS};
    bool is_same = round.signature == next.signature;
    if (!next.timers || !round.last_launch || !next.last_launch || is_same == (round.timers > 0) ||
        find_tried(marking, next) != next.first ||
        !spans_within(marking->tuning, near.start_ns, near.end_ns))
        return;
    for (struct call *call = find_tried(marking, round); call < next.end; call++)
        call->is_trial = true;
}

/* cuDNN builds its candidates, waits for the device, and at once times the first. A wait of the
 * program's own comes soon after its work instead. */
static void mark_opening_waits(struct marking *marking) {
    struct call *before = NULL;
    struct call *wait = NULL;
    for (struct call *call = marking->calls; call < marking->calls + marking->count; call++) {
        if (call->kind > IS_WAIT)
            continue;
        if (before && wait->kind == IS_WAIT && call->is_trial && call->tid == wait->tid &&
            !is_the_programs(marking, wait) &&
            (call->start_ns - wait->end_ns) * BUILDING_SHARE <= wait->start_ns - before->end_ns)
            wait->is_trial = true;
        before = wait;
        wait = call;
    }
}

static void follow_timers(struct marking *marking) {
    struct call *end = marking->calls + marking->count;
    for (struct round round = {.end = marking->calls}; round.end < end;)
        note_tried(marking, round = read_round(marking, round.end));
    for (struct round round = read_round(marking, marking->calls), next; round.first < end;
         round = next) {
        next = read_round(marking, round.end);
        unmark_programs(marking, round, next);
        mark_candidates(marking, round, next);
        mark_to_timers(marking, round);
    }
}

void trials_mark_named(struct analysis *analysis) {
    struct timeline *timeline = &analysis->timeline;
    struct spans tuning = trials_find_spans(analysis);
    if (!tuning.count)
        return;
    struct marking marking = {analysis, timeline->calls, timeline->call_count, &tuning,
                              xcalloc(timeline->key_count + 1, sizeof(bool))};
    for (struct call *call = marking.calls; call < marking.calls + marking.count; call++)
        call->is_trial = call->stack != UNKNOWN
                             ? has_tuner(&marking, call)
                             : spans_within(&tuning, call->start_ns, call->end_ns + 1) > 0;
    follow_timers(&marking);
    mark_opening_waits(&marking);
    mark_tuning_threads(&marking);
    for (struct fold *fold = timeline->folds; fold < timeline->folds + timeline->fold_count; fold++)
        fold->is_trial = fold->at > 0 && fold->at < marking.count &&
                         marking.calls[fold->at - 1].is_trial && marking.calls[fold->at].is_trial;
    free(marking.is_tried);
    spans_free(&tuning);
}

/* Launches that steady passes don't make are trials if the program timed them, and more than one
 * kernel or shape took part, and steady passes use one of them. */
void trials_mark_timed(struct analysis *analysis, size_t first, size_t end) {
    size_t timers = 0;
    size_t first_launch = end;
    size_t last_timer = first;
    bool varied = false;
    for (size_t i = first; i < end; i++) {
        const struct call *call = &analysis->timeline.calls[i];
        if (call->kind == IS_TIMER && first_launch < end) {
            timers++;
            last_timer = i;
        } else if (call->kind == IS_LAUNCH && first_launch == end) {
            first_launch = i;
        } else if (call->kind == IS_LAUNCH) {
            varied |= call->key != analysis->timeline.calls[first_launch].key ||
                      call->size != analysis->timeline.calls[first_launch].size;
        }
    }
    const struct pass *steady = loop_steady_pass(&analysis->loop);
    bool has_winner = false;
    for (size_t i = first_launch; timers >= 2 && varied && i < last_timer && !has_winner; i++)
        for (size_t j = steady->first;
             analysis->timeline.calls[i].kind == IS_LAUNCH && j < steady->end; j++)
            has_winner |= analysis->timeline.calls[j].key == analysis->timeline.calls[i].key;
    for (size_t i = first_launch; has_winner && i <= last_timer; i++)
        analysis->timeline.calls[i].is_trial = true;
}
