#include "collector/analysis/stalls/turns.h"

#include "collector/base/memory.h"
#include "schema/stalls.h"

enum { LOOKS_LOST_MAX = 3 }; /* of a thread that ends soon after its pass */
enum { WORK_FOR_A_WAIT = 10, MANY_BYTES = 1 << 20 };

#define BRIEF_WAITS_NS (8 * MS_NS)
#define LONGEST_FORK_NS (200 * MS_NS)

static uint64_t signature_of_launches(const struct timeline *timeline, const struct pass *pass) {
    uint64_t signature = 0;
    for (const struct call *call = &timeline->calls[pass->first];
         call < &timeline->calls[pass->end]; call++)
        signature += call->kind == IS_LAUNCH && !call->is_trial ? call_signature(call) : 0;
    return signature;
}

static bool launches_graph(struct analysis *analysis, const struct pass *pass) {
    for (const struct call *call = &analysis->timeline.calls[pass->first];
         call < &analysis->timeline.calls[pass->end]; call++)
        if (call->kind == IS_LAUNCH && call->kernel == UNKNOWN)
            return true;
    return false;
}

/* Between passes a sleep may pace the loop or poll for input, but a range says that it is part of
 * the work. */
static bool may_be_idle(struct analysis *analysis, const struct sample *sample) {
    if (sample->state != FOUND_WAITING &&
        (sample->state != FOUND_ASLEEP || analysis->loop.range_name))
        return false;
    const struct stack_facts *facts = facts_of(analysis, sample->stack);
    return sample->collecting == UNKNOWN && !facts->pool && !facts->feed && !facts->saver &&
           !(facts->activity && facts->activity->cause == CAUSE_RUNTIME_COMPILE);
}

/* The last sample that has a look within the span, or NULL. */
static const struct sample *last_seen(const struct samples_by_thread *samples, int64_t tid,
                                      struct span span) {
    const struct sample *sample = sample_at(samples, tid, span.end_ns - 1);
    for (int back = 1; !sample && back <= LOOKS_LOST_MAX; back++)
        sample = sample_at(samples, tid, span.end_ns - back * SPARSE_PERIOD_NS);
    if (!sample)
        return NULL;
    int64_t look_ns = max_ns(sample_look_ns(sample), 1);
    int64_t looks = (min_ns(span.end_ns, sample->end_ns) - sample->start_ns) / look_ns;
    if (sample->start_ns + looks * look_ns <= span.start_ns)
        return NULL;
    return looks ? sample : sample_at(samples, tid, sample->start_ns - 1);
}

/* From when the thread was seen at work until the end of `lead`. A look that follows a wait also
 * stands for some of that, and so is left out. Brief waits amid much work are for a lock, and not
 * for input. `is_known` says whether it did no work before. */
static int64_t find_busy_from_ns(struct analysis *analysis, int64_t tid, struct span lead,
                                 bool *is_known) {
    *is_known = true;
    if (span_ns(lead) < SMALLEST_STALL_NS)
        return lead.start_ns;
    const struct samples_by_thread *samples = &analysis->timeline.samples;
    const struct sample *later = NULL;
    int64_t after_wait_ns = lead.end_ns;
    int64_t waited_ns = 0;
    for (const struct sample *sample = last_seen(samples, tid, lead); sample;
         sample = sample_step(samples, later, -1)) {
        if (later && sample->end_ns < later->start_ns - SMALLEST_STALL_NS)
            break;
        if (may_be_idle(analysis, sample)) {
            int64_t from_ns = later ? sample_first_look_ns(later) : lead.end_ns;
            if (waited_ns * WORK_FOR_A_WAIT <= lead.end_ns - from_ns)
                after_wait_ns = from_ns;
            waited_ns += sample->end_ns - sample->start_ns;
            if (waited_ns > BRIEF_WAITS_NS)
                return after_wait_ns;
        }
        later = sample;
        if (sample->start_ns <= lead.start_ns)
            return waited_ns * WORK_FOR_A_WAIT <= span_ns(lead) ? lead.start_ns : after_wait_ns;
    }
    *is_known = waited_ns > 0;
    return later && !waited_ns ? later->start_ns : after_wait_ns;
}

/* A checkpoint is still being written after its last copy. Nothing tells the last pass's from one
 * that follows the loop. */
static int64_t find_end_ns(struct analysis *analysis, const struct pass *pass) {
    const struct loop *loop = &analysis->loop;
    const struct samples_by_thread *samples = &analysis->timeline.samples;
    int64_t end_ns = pass->span.end_ns;
    if (loop->range_name || pass + 1 == loop->passes + loop->count || !pass_follows(&pass[1]))
        return end_ns;
    int64_t next_ns = pass[1].span.start_ns;
    int64_t tid = analysis->timeline.calls[pass->end - 1].tid;
    for (const struct sample *sample = sample_from(samples, tid, end_ns);
         sample && sample->start_ns < next_ns && !may_be_idle(analysis, sample);
         sample = sample_step(samples, sample, 1))
        if (facts_of(analysis, sample->stack)->saver && sample_first_look_ns(sample) <= next_ns)
            end_ns = max_ns(min_ns(sample->end_ns, next_ns),
                            min_ns(sample->end_ns + sample_look_ns(sample),
                                   next_ns - max_ns(loop->between_ns, 0)));
    return end_ns;
}

/* The time before a pass's first call or cost. */
static struct span find_lead(const struct analysis *analysis, const struct pass *pass,
                             int64_t last_end_ns) {
    if (!analysis->loop.range_name)
        return (struct span){pass_follows(pass) ? last_end_ns : pass->span.start_ns,
                             pass->span.start_ns};
    struct span lead = {pass->span.start_ns, analysis->timeline.calls[pass->first].start_ns};
    size_t cost = ledger_find(&analysis->ledger, lead.start_ns);
    if (cost < analysis->ledger.count && analysis->ledger.costs[cost].state != FOUND_WAITING)
        lead.end_ns = min_ns(lead.end_ns, analysis->ledger.costs[cost].start_ns);
    return lead;
}

/* A large process can't be read while it forks, which may take 20 ms. Its samples are then missing,
 * or lack the script's frames. So such time between two looks at the starting of workers, with no
 * call in it, was spent on that. A finalizer may be glimpsed between the two. */
void turns_bridge_forks(struct analysis *analysis) {
    struct timeline *timeline = &analysis->timeline;
    struct sample *before = NULL;
    int64_t elsewhere_ns = 0;
    for (size_t i = 0; i < timeline->samples.count; i++) {
        struct sample *after = &timeline->samples.items[i];
        const struct stack_facts *facts = facts_of(analysis, after->stack);
        if (facts->has_script && !facts->pool)
            elsewhere_ns += after->end_ns - after->start_ns;
        if (before && (before->tid != after->tid || elsewhere_ns > MISREAD_NS))
            before = NULL;
        if (!facts->has_script || !facts->pool)
            continue;
        if (before && after->start_ns - before->end_ns <= LONGEST_FORK_NS &&
            timeline_find(timeline, before->end_ns) == timeline_find(timeline, after->start_ns))
            for (struct sample *each = before; each < after; each++) {
                each->stack = before->stack;
                each->end_ns = max_ns(each->end_ns, each[1].start_ns);
            }
        before = after;
        elsewhere_ns = 0;
    }
}

static struct downloads find_downloads(struct analysis *analysis, const struct pass *pass) {
    struct downloads downloads = {0};
    for (const struct call *call = &analysis->timeline.calls[pass->first];
         call < &analysis->timeline.calls[pass->end]; call++)
        if (call->kind == IS_COPY &&
            strcmp(name_of_call(analysis->catalog, call->name), "d2h") == 0) {
            downloads.count++;
            downloads.bytes += min_ns(max_ns(call->size, 0), INT32_MAX);
        }
    return downloads;
}

/* A pass that ends by copying back far more than the next goes on to work on those copies, in
 * whatever code. So a long lead is its time. */
static void give_lead_back(struct analysis *analysis, struct turn *turn, struct turn *next) {
    struct timeline *timeline = &analysis->timeline;
    const struct call *last = &timeline->calls[turn->pass->end - 1];
    int64_t until_ns = next->pass->span.start_ns - max_ns(analysis->loop.between_ns, 0);
    if (analysis->loop.range_name || next->span.start_ns > turn->span.end_ns + MISREAD_NS ||
        until_ns - turn->span.end_ns < SMALLEST_STALL_NS || !last->waits ||
        turn->launches != next->launches ||
        turn->downloads.bytes <= next->downloads.bytes * 2 + MANY_BYTES)
        return;
    turn->span.end_ns = next->span.start_ns = until_ns;
    turn->ns = timeline_span_net_ns(timeline, turn->span);
    next->ns = timeline_span_net_ns(timeline, next->span);
}

struct turn *turns_find(struct analysis *analysis, size_t *count) {
    struct timeline *timeline = &analysis->timeline;
    struct turn *turns = NULL;
    *count = 0;
    struct keymap seen = KEYMAP_OF(bool);
    int64_t end_ns = 0;
    for (size_t i = 0; i < analysis->loop.count; i++) {
        const struct pass *pass = &analysis->loop.passes[i];
        int64_t last_end_ns = end_ns;
        end_ns = find_end_ns(analysis, pass);
        uint64_t launches = signature_of_launches(timeline, pass);
        bool is_new;
        keymap_get(&seen, &launches, sizeof launches, &is_new);
        if (!i || pass->first >= pass->end || pass->span.end_ns > timeline->cut_off_ns ||
            !timeline_is_whole(timeline, pass->span))
            continue;
        struct span lead = find_lead(analysis, pass, last_end_ns);
        bool is_known;
        int64_t from_ns =
            find_busy_from_ns(analysis, timeline->calls[pass->first].tid, lead, &is_known);
        struct span span = {min_ns(from_ns, lead.end_ns), end_ns};
        *ARRAY_APPEND(turns, *count) =
            (struct turn){pass_signature(timeline, pass),
                          timeline_span_net_ns(timeline, span),
                          span,
                          pass,
                          launches,
                          find_downloads(analysis, pass),
                          launches_graph(analysis, pass),
                          is_new,
                          is_known && (pass_follows(pass) || analysis->loop.range_name)};
    }
    keymap_clear(&seen, NULL);
    for (size_t i = 1; i < *count; i++)
        give_lead_back(analysis, &turns[i - 1], &turns[i]);
    return turns;
}
