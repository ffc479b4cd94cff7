#include "collector/analysis/trials.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/samples.h"
#include "collector/analysis/stack_facts.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

/* A thread that tunes while another runs the loop goes on tuning until a stack says otherwise. */
static void mark_tuning_threads(struct analysis *analysis) {
    int64_t loop_tid = UNKNOWN;
    for (size_t i = analysis->event_count; i-- > 0 && loop_tid == UNKNOWN;)
        if (analysis->events[i].class == OP_KERNEL)
            loop_tid = analysis->events[i].tid;
    struct keymap threads = KEYMAP_OF(bool);
    for (size_t i = 0; i < analysis->event_count; i++) {
        struct event *event = &analysis->events[i];
        if (event->tid == loop_tid)
            continue;
        bool *is_tuning = keymap_get(&threads, &event->tid, sizeof event->tid, NULL);
        *is_tuning = event->stack != UNKNOWN ? event->is_trial : *is_tuning;
        event->is_trial |= *is_tuning;
    }
    keymap_clear(&threads, NULL);
}

/* A tuner's trials are a loop too, and must not pass for the program's. Only some calls have
 * stacks, so those between two that were tuning are taken to be. */
static struct spans find_tuning(struct analysis *analysis) {
    struct spans tuning = {0};
    const struct look *last = NULL;
    for (size_t i = 0; i < analysis->look_count; i++) {
        const struct look *look = &analysis->looks[i];
        const struct stack_facts *facts = stack_facts_of(analysis, look->stack);
        if (facts->is_tuning)
            spans_add(&tuning, last && last->tid == look->tid ? last->start_ns : look->start_ns,
                      look->end_ns);
        bool has_left = facts->is_script && last && look->start_ns - last->end_ns > TORN_NS;
        last = facts->is_tuning ? look : has_left ? NULL : last;
    }
    const struct event *open = NULL;
    for (size_t i = 0; i < analysis->event_count; i++) {
        const struct event *event = &analysis->events[i];
        if (event->stack == UNKNOWN)
            continue;
        bool is_tuning = stack_facts_of(analysis, event->stack)->is_tuning;
        if (is_tuning) {
            bool joins =
                open && open->tid == event->tid && event->start_ns - open->end_ns < 20 * MS_NS;
            spans_add(&tuning, joins ? open->start_ns : event->start_ns, event->end_ns);
        }
        open = is_tuning ? event : NULL;
    }
    return tuning;
}

void trials_mark_named(struct analysis *analysis) {
    struct spans tuning = find_tuning(analysis);
    for (size_t i = 0; tuning.count && i < analysis->event_count; i++) {
        struct event *event = &analysis->events[i];
        event->is_trial = event->stack != UNKNOWN
                              ? stack_facts_of(analysis, event->stack)->is_tuning
                              : spans_within(&tuning, event->start_ns, event->end_ns + 1) > 0;
    }
    spans_free(&tuning);
    mark_tuning_threads(analysis);
}

/* Launches that steady passes don't make are trials if the program timed them, and more than one
 * kernel or shape took part, and steady passes use one of them. */
void trials_mark_timed(struct analysis *analysis, size_t first, size_t end) {
    size_t timers = 0;
    size_t first_launch = end;
    size_t last_timer = first;
    bool varied = false;
    for (size_t i = first; i < end; i++) {
        const struct event *event = &analysis->events[i];
        if (event->class == OP_TIMER && first_launch < end) {
            timers++;
            last_timer = i;
        } else if (event->class == OP_KERNEL && first_launch == end) {
            first_launch = i;
        } else if (event->class == OP_KERNEL) {
            varied |= event->key != analysis->events[first_launch].key ||
                      event->size != analysis->events[first_launch].size;
        }
    }
    const struct pass *steady = &analysis->loop.passes[analysis->loop.reference];
    bool has_winner = false;
    for (size_t i = first_launch; timers >= 2 && varied && i < last_timer && !has_winner; i++)
        for (size_t j = steady->first; analysis->events[i].class == OP_KERNEL && j < steady->end;
             j++)
            has_winner |= analysis->events[j].key == analysis->events[i].key;
    for (size_t i = first_launch; has_winner && i <= last_timer; i++)
        analysis->events[i].is_trial = true;
}

/* All of a run of trials is autotuning, except for what was measured as something else. */
static void add_trials(struct analysis *analysis, const struct event *first,
                       const struct event *end) {
    int64_t launches = 0;
    int64_t stack = UNKNOWN;
    int64_t kernel = UNKNOWN;
    for (const struct event *event = first; event < end; event++) {
        launches += event->class == OP_KERNEL;
        kernel = event->kernel != UNKNOWN ? event->kernel : kernel;
        stack = stack == UNKNOWN ? event->stack : stack;
    }
    const struct look *look = looks_at(analysis, first->tid, first->start_ns);
    if (stack == UNKNOWN && look && stack_facts_of(analysis, look->stack)->is_tuning)
        stack = look->stack;
    struct span rest = {first->start_ns, end[-1].end_ns};
    for (struct span part; launches && spans_next_gap(&analysis->measured, &rest, &part);) {
        struct cost cost = cost_of("autotune", "shape", first->tid, part.start_ns, part.end_ns);
        cost.duration_ns -= spans_within(&analysis->overhead, part.start_ns, part.end_ns);
        cost.is_inferred = true;
        cost.kernel = kernel;
        cost.stack = stack;
        const struct activity *activity = stack_facts_of(analysis, stack)->activity;
        cost.subject = activity ? activity->name : NULL;
        costs_add(analysis, cost, "%s timed trial launches that later passes don't repeat",
                  figure_count(launches).text);
    }
}

/* A run ends where its thread goes off to compile the next candidate. */
void trials_explain(struct analysis *analysis) {
    struct spans runs = {0};
    struct event *events = analysis->events;
    for (size_t first = 0, end; first < analysis->event_count; first = end) {
        for (end = first + 1; events[first].is_trial && end < analysis->event_count &&
                              events[end].is_trial &&
                              events[end].start_ns - events[end - 1].end_ns < 5 * MS_NS;)
            end++;
        if (events[first].is_trial) {
            add_trials(analysis, &events[first], &events[end]);
            spans_add(&runs, events[first].start_ns, events[end - 1].end_ns);
        }
    }
    for (size_t i = 0; i < runs.count; i++) {
        spans_add(&analysis->measured, runs.items[i].start_ns, runs.items[i].end_ns);
        spans_add(&analysis->busy, runs.items[i].start_ns, runs.items[i].end_ns);
    }
    spans_free(&runs);
}
