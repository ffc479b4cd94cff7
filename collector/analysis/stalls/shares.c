#include "collector/analysis/stalls/shares.h"

#include "collector/analysis/rules/rules.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "collector/store/catalog.sql.h"
#include "collector/store/rules.sql.h"
#include "schema/stalls.h"

enum { LAUNCHES_SEARCHED = 16, WAIT_TO_REST = 4 };

#define UNSEEN_WAIT_NS (5 * MS_NS)
#define UNSEEN_PLAN_NS MS_NS

const char wording_of_save[] = "{subject} was copying tensors to the host and writing them";
const char wording_of_unseen_plan[] =
    "the thread computed before launches by {subject} in a pass with new shapes, as for a plan";

struct share *shares_find(const struct shares *shares, enum cause cause, const char *subject) {
    for (size_t i = 0; i < shares->count; i++)
        if (shares->items[i].longest.cause == cause && shares->items[i].longest.subject == subject)
            return &shares->items[i];
    return NULL;
}

static void add(struct shares *shares, struct cost piece, int64_t looks) {
    if (piece.duration_ns <= 0)
        return;
    struct share *share = shares_find(shares, piece.cause, piece.subject);
    if (!share) {
        share = ARRAY_APPEND(shares->items, shares->count);
        *share = (struct share){0, 0, piece};
    }
    share->ns += piece.duration_ns;
    share->looks = looks == UNKNOWN || share->looks == UNKNOWN ? UNKNOWN : share->looks + looks;
    if (piece.duration_ns > share->longest.duration_ns)
        share->longest = piece;
}

void shares_add_unexplained(struct shares *shares, int64_t start_ns, int64_t ns) {
    struct cost piece = cost_of(CAUSE_UNEXPLAINED, UNKNOWN, start_ns, start_ns + ns);
    piece.wording = "the pass took this much longer than its like, and nothing shows why";
    add(shares, piece, UNKNOWN);
}

/* Costs that only say "host code" are looked at afresh. */
static void add_costs(struct analysis *analysis, const struct cost *costs, size_t count,
                      struct span span, struct spans *taken, struct shares *shares) {
    for (size_t i = SORTED_FIND(costs, count, start_ns, span.start_ns);
         i < count && costs[i].start_ns < span.end_ns; i++) {
        struct cost piece = costs[i];
        if (piece.cause == CAUSE_HOST_WORK || piece.cause == CAUSE_UNEXPLAINED)
            continue;
        spans_add(taken, piece.start_ns, piece.start_ns + piece.duration_ns);
        piece.duration_ns = piece.wall_ns;
        if (piece.cause == CAUSE_AUTOTUNE && !piece.wording) /* its own counts one run of them */
            piece.wording = "candidates were being timed";
        if (!piece.subject && piece.kernel != UNKNOWN)
            piece.subject = name_of_kernel(analysis->catalog, piece.kernel);
        add(shares, piece, UNKNOWN);
    }
}

/* A look after the turn's end says nothing of it. */
static bool saw_turn(const struct sample *sample, const struct turn *turn) {
    return sample_first_look_ns(sample) <= turn->span.end_ns;
}

/* A checkpoint is one thing to a user, with its copies. */
static void add_saves(struct analysis *analysis, const struct turn *turn, struct spans *taken,
                      struct shares *shares) {
    const struct samples_by_thread *samples = &analysis->timeline.samples;
    int64_t tid = analysis->timeline.calls[turn->pass->end - 1].tid;
    struct spans saving = {0};
    for (const struct sample *sample = sample_from(samples, tid, turn->span.start_ns);
         sample && saw_turn(sample, turn); sample = sample_step(samples, sample, 1)) {
        struct cost piece =
            cost_of(CAUSE_HOST_WORK, tid, max_ns(sample->start_ns, turn->span.start_ns),
                    min_ns(sample->end_ns, turn->span.end_ns));
        piece.subject = facts_of(analysis, sample->stack)->saver;
        if (!piece.subject || sample->collecting != UNKNOWN)
            continue;
        piece.duration_ns -= spans_within(taken, piece.start_ns, piece.end_ns);
        piece.stack = sample->stack;
        piece.wording = wording_of_save;
        piece.is_inferred = true;
        add(shares, piece, sample->count);
        shares->look_ns = max_ns(shares->look_ns, min_ns(sample_look_ns(sample), SPARSE_PERIOD_NS));
        spans_add(&saving, piece.start_ns, piece.end_ns);
    }
    spans_add_all(taken, &saving);
    spans_free(&saving);
}

/* A thread that only waits for the device holds nobody up. */
static void add_calls(struct analysis *analysis, const struct turn *turn, struct spans *taken,
                      struct shares *shares) {
    const struct timeline *timeline = &analysis->timeline;
    struct keymap workers = KEYMAP_OF(bool);
    struct spans busy = {0};
    for (size_t i = timeline_find(timeline, turn->span.start_ns); i < turn->pass->end; i++) {
        const struct call *call = &timeline->calls[i];
        if (call->kind == IS_WAIT && !keymap_find(&workers, &call->tid, sizeof call->tid))
            continue;
        keymap_get(&workers, &call->tid, sizeof call->tid, NULL);
        spans_add(&busy, call->start_ns, call->end_ns);
        enum cause cause = call->kind == IS_ALLOCATION ? CAUSE_MEMORY_POOL
                           : call->waits               ? CAUSE_DEVICE_WORK
                                                       : CAUSE_UNEXPLAINED;
        struct cost piece = cost_of(cause, call->tid, call->start_ns, call->end_ns);
        piece.duration_ns -= spans_within(taken, call->start_ns, call->end_ns);
        piece.stack = call->stack;
        piece.subject = name_of_call(analysis->catalog, call->name);
        piece.wording = cause == CAUSE_DEVICE_WORK ? "{subject} waited longer than in like passes"
                                                   : "{subject} took longer than in like passes";
        piece.is_inferred = true;
        if (cause == CAUSE_UNEXPLAINED)
            shares_add_unexplained(shares, piece.start_ns, piece.duration_ns);
        else
            add(shares, piece, UNKNOWN);
    }
    spans_add_all(taken, &busy);
    spans_free(&busy);
    keymap_clear(&workers, NULL);
}

/* A wait for a batch is a wait for the workers' start, if the turn has just started them. */
static struct cost name_stretch(struct analysis *analysis, struct stretch *stretch,
                                const char **pool) {
    static const char *const generations[] = {"generation 0", "generation 1", "generation 2", NULL};
    struct work work = work_of_stretch(analysis, stretch);
    const struct sample *sample = stretch->sample;
    const struct stack_facts *facts = facts_of(analysis, sample->stack);
    struct cost piece =
        cost_of(work.cause, stretch->tid, stretch->span.start_ns, stretch->span.end_ns);
    piece.subject = catalog_keep(analysis->catalog, work.subject);
    piece.stack = sample->stack;
    piece.state = sample->state;
    piece.helper_tid = stretch->is_helper ? sample->tid : UNKNOWN;
    piece.detail = sample->detail;
    piece.wording = "{doing}";
    piece.is_inferred = piece.is_between_calls = true;
    *pool = facts->pool ? facts->pool : *pool;
    if (sample->collecting != UNKNOWN) {
        piece.cause = CAUSE_GC;
        piece.subject = generations[min_ns(max_ns(sample->collecting, 0), 3)];
    } else if (facts->pool || (facts->feed && *pool)) {
        piece.cause = CAUSE_WORKER_START;
        piece.subject = *pool;
    } else if (name_plan(analysis, &piece)) {
        return piece;
    } else if (facts->feed && work.cause == CAUSE_HOST_WORK) {
        piece.subject = facts->feed;
        piece.wording = "waiting for a batch from the workers of a {subject}";
    } else if (work.cause == CAUSE_HOST_WORK && sample->state == FOUND_ON_DISK) {
        piece.cause = CAUSE_FILE_READ;
        piece.subject = NULL;
    } else if (work.cause != CAUSE_RUNTIME_COMPILE && sample->state == FOUND_ASLEEP) {
        piece.cause = CAUSE_SLEEP;
        piece.subject = facts->site;
    }
    if (piece.cause == CAUSE_GC || piece.cause == CAUSE_WORKER_START || !sample_names_code(sample))
        piece.wording = NULL;
    return piece;
}

/* With no native frames, a sample shows only the library's line that calls for a kernel. The work
 * there does not grow with a shape, so a long pause before the launch was spent on its plan. */
static void name_unseen_plan(struct analysis *analysis, const struct turn *turn,
                             const struct stretch *stretch, struct cost *piece) {
    const struct stack_facts *seen = facts_of(analysis, piece->stack);
    if (!turn->is_new || piece->cause != CAUSE_HOST_WORK || piece->state != FOUND_RUNNING ||
        seen->has_native || !seen->library_line || span_ns(stretch->gap) < UNSEEN_PLAN_NS)
        return;
    const struct timeline *timeline = &analysis->timeline;
    size_t next = timeline_find(timeline, stretch->gap.end_ns);
    while (next < turn->pass->end && timeline->calls[next].kind != IS_LAUNCH &&
           !timeline->calls[next].waits)
        next++;
    if (next >= turn->pass->end || timeline->calls[next].kernel == UNKNOWN)
        return;
    const struct stack_facts *launched = facts_of(
        analysis,
        sql_kernel_stack_by_id(analysis->catalog->db, timeline->calls[next].kernel).first_stack);
    if (launched->library_line != seen->library_line || !launched->library ||
        !library_makes_plans(launched->library->name))
        return;
    piece->cause = CAUSE_PLAN_BUILD;
    piece->subject = catalog_keep(analysis->catalog, launched->library->name);
    piece->wording = wording_of_unseen_plan;
}

/* Nothing says that a thread waits for whichever other is running. That one is believed only if it
 * compiles, or has a part in the pass. */
static void doubt_others(struct analysis *analysis, const struct turn *turn,
                         struct stretch *stretches, size_t count) {
    const struct timeline *timeline = &analysis->timeline;
    struct keymap callers = KEYMAP_OF(bool);
    for (size_t i = turn->pass->first; i < turn->pass->end; i++)
        keymap_get(&callers, &timeline->calls[i].tid, sizeof(int64_t), NULL);
    for (size_t i = 0; i < count; i++) {
        struct stretch *stretch = &stretches[i];
        const struct sample *sample = stretch->sample;
        if (!sample || keymap_find(&callers, &sample->tid, sizeof sample->tid) ||
            sample->collecting != UNKNOWN || sample->state == FOUND_COMPILER ||
            work_on_stack(analysis, sample->stack).cause == CAUSE_RUNTIME_COMPILE)
            continue;
        stretch->sample = stretch->is_helper
                              ? sample_at(&timeline->samples, stretch->tid, stretch->span.start_ns)
                              : NULL;
        stretch->is_helper = false;
    }
    keymap_clear(&callers, NULL);
}

/* A thread that polls an event, or waits for a callback, goes on just after its kernels end.
 * Returns that moment, or the gap's start if the gap was no such wait. */
static int64_t find_unseen_wait_end(struct analysis *analysis, struct span gap) {
    int64_t end_ns = gap.start_ns;
    if (span_ns(gap) < UNSEEN_WAIT_NS)
        return end_ns;
    struct id_range ids =
        timeline_launches_around(&analysis->timeline, gap.start_ns, LAUNCHES_SEARCHED, 0);
    FOR_EACH_ROW(queued,
                 sql_kernels_queued_at(analysis->catalog->db, ids.from, ids.to, gap.start_ns))
        end_ns = max_ns(end_ns, queued.end_ns);
    return end_ns <= gap.end_ns && (gap.end_ns - end_ns) * WAIT_TO_REST <= end_ns - gap.start_ns
               ? end_ns
               : gap.start_ns;
}

/* Gives the device its part of a stretch in which the thread did nothing that is known. */
static void take_unseen_wait(struct shares *shares, struct cost *piece, int64_t until_ns) {
    bool is_idle = piece->cause == CAUSE_SLEEP || piece->cause == CAUSE_UNEXPLAINED ||
                   (piece->cause == CAUSE_HOST_WORK && piece->state == FOUND_WAITING);
    if (!is_idle || until_ns <= piece->start_ns)
        return;
    struct cost wait =
        cost_of(CAUSE_DEVICE_WORK, piece->tid, piece->start_ns, min_ns(piece->end_ns, until_ns));
    wait.wording = "the device took longer than in like passes, and no call waited for it";
    wait.is_inferred = true;
    add(shares, wait, UNKNOWN);
    piece->start_ns = wait.end_ns;
    piece->duration_ns -= wait.duration_ns;
}

static void add_gaps(struct analysis *analysis, const struct turn *turn, struct spans *taken,
                     struct shares *shares) {
    size_t count;
    struct stretch *stretches = path_follow(&analysis->timeline, taken, turn->span, &count);
    doubt_others(analysis, turn, stretches, count);
    const struct sample *last = NULL;
    const char *pool = NULL;
    int64_t device_until_ns = 0;
    for (struct stretch *stretch = stretches; stretch && stretch < stretches + count; stretch++) {
        struct cost piece = stretch->sample && saw_turn(stretch->sample, turn)
                                ? name_stretch(analysis, stretch, &pool)
                                : cost_of(CAUSE_UNEXPLAINED, stretch->tid, stretch->span.start_ns,
                                          stretch->span.end_ns);
        name_unseen_plan(analysis, turn, stretch, &piece);
        if (stretch->span.start_ns == stretch->gap.start_ns)
            device_until_ns = find_unseen_wait_end(analysis, stretch->gap);
        take_unseen_wait(shares, &piece, device_until_ns);
        if (piece.cause == CAUSE_UNEXPLAINED || piece.duration_ns <= 0) {
            shares_add_unexplained(shares, piece.start_ns, piece.duration_ns);
            continue;
        }
        add(shares, piece, stretch->sample == last ? 0 : stretch->sample->count);
        last = stretch->sample;
        shares->look_ns = max_ns(shares->look_ns, min_ns(sample_look_ns(last), SPARSE_PERIOD_NS));
    }
    free(stretches);
}

/* A sample's stack may end before the frame that says what a plan is for, or that it is one. */
static void join_plans(struct analysis *analysis, struct shares *shares) {
    struct share *end = shares->items + shares->count;
    for (struct share *vague = shares->items; vague < end; vague++) {
        bool may_be_plan = vague->longest.cause == CAUSE_PLAN_BUILD ||
                           (vague->longest.cause == CAUSE_LIBRARY_INIT &&
                            facts_of(analysis, vague->longest.stack)->is_cut_in_library);
        struct share *most = NULL;
        for (struct share *each = shares->items; may_be_plan && each < end; each++)
            if (each != vague && each->longest.cause == CAUSE_PLAN_BUILD &&
                starts_with(each->longest.subject, vague->longest.subject) &&
                each->ns > (most ? most->ns : 0))
                most = each;
        if (most) {
            most->ns += vague->ns;
            vague->ns = 0;
        }
    }
}

void shares_add_turn(struct analysis *analysis, const struct turn *turn, struct shares *shares) {
    struct spans taken = {0};
    struct span rest = turn->span;
    int64_t from_ns = rest.start_ns;
    for (struct span gap; spans_next_gap(&analysis->timeline.overhead, &rest, &gap);
         from_ns = gap.end_ns)
        spans_add(&taken, from_ns, gap.start_ns);
    spans_add(&taken, from_ns, turn->span.end_ns);
    const struct ledger *ledger = &analysis->ledger;
    add_costs(analysis, ledger->costs, ledger->count, turn->span, &taken, shares);
    add_costs(analysis, ledger->repeated, ledger->repeated_count, turn->span, &taken, shares);
    add_saves(analysis, turn, &taken, shares);
    add_calls(analysis, turn, &taken, shares);
    add_gaps(analysis, turn, &taken, shares);
    join_plans(analysis, shares);
    int64_t queued_ns = timeline_queued_ns(&analysis->timeline, turn->pass->first, turn->span);
    add(shares,
        cost_of(CAUSE_CPU_WAIT, UNKNOWN, turn->span.start_ns, turn->span.start_ns + queued_ns),
        UNKNOWN);
    spans_free(&taken);
}
