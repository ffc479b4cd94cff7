#include "collector/analysis/account/account.h"

#include "collector/analysis/rules/rules.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "schema/stalls.h"

/* Code that steady passes run for even this small a share of the time is not run just once. */
enum { USUAL_SHARE = 50, FEWEST_FAULTS_TOLD = 100 };

#define SMALLEST_COST_NS (5 * US_NS)
#define SMALLEST_EXCESS_NS (20 * US_NS)

/* Samples of one function in one state are added up. */
struct identity {
    const char *owner;
    const char *function;
    int64_t state;
};

struct usual {
    int64_t ns; /* for each pass */
    int64_t looks;
};

/* A window's stretches, and the work in each. */
struct path {
    struct stretch *stretches;
    struct work *works;
    size_t count;
};

static void *entry_of(struct analysis *analysis, struct keymap *map, const struct sample *sample) {
    const struct stack_facts *facts = facts_of(analysis, sample->stack);
    return keymap_get(map, &(struct identity){facts->owner, facts->function, sample->state},
                      sizeof(struct identity), NULL);
}

struct account account_open(struct analysis *analysis) {
    struct account account = {analysis, .usual = KEYMAP_OF(struct usual)};
    const struct loop *loop = &analysis->loop;
    const struct samples_by_thread *samples = &analysis->timeline.samples;
    struct spans steady = {0};
    int64_t passes = 0;
    for (size_t i = 1; i < loop->count && loop->passes[i].span.start_ns < samples->until_ns; i++) {
        const struct pass *pass = &loop->passes[i];
        bool is_sampled =
            pass->first < pass->end &&
            sample_at(samples, analysis->timeline.calls[pass->first].tid, pass->span.start_ns);
        if (is_sampled && pass_follows(pass) && !ledger_has_cost(&analysis->ledger, pass->span)) {
            spans_add(&steady, pass[-1].span.end_ns, pass->span.end_ns);
            passes++;
        }
    }
    for (size_t i = 0; passes && i < samples->count; i++) {
        const struct sample *sample = &samples->items[i];
        int64_t ns = spans_within(&steady, sample->start_ns, sample->end_ns);
        if (ns == 0)
            continue;
        struct usual *usual = entry_of(analysis, &account.usual, sample);
        usual->ns += ns / passes;
        usual->looks += ns * max_ns(sample->count, 1) / (sample->end_ns - sample->start_ns);
    }
    spans_free(&steady);
    return account;
}

void account_close(struct account *account) {
    spans_free(&account->busy);
    keymap_clear(&account->usual, NULL);
}

/* A thread that only waits for the device holds nobody up. */
void account_mark_busy(struct account *account, bool with_folds) {
    struct timeline *timeline = &account->analysis->timeline;
    struct keymap workers = KEYMAP_OF(bool);
    int64_t worker = UNKNOWN;
    spans_free(&account->busy);
    for (size_t i = 0; i < timeline->call_count; i++) {
        const struct call *call = &timeline->calls[i];
        if (call->tid != worker && call->kind == IS_WAIT &&
            !keymap_find(&workers, &call->tid, sizeof call->tid))
            continue;
        if (call->tid != worker)
            keymap_get(&workers, &call->tid, sizeof call->tid, NULL);
        worker = call->tid;
        spans_add(&account->busy, call->start_ns, call->end_ns);
    }
    keymap_clear(&workers, NULL);
    for (size_t i = 0; with_folds && i < timeline->fold_count; i++)
        spans_add(&account->busy, timeline->folds[i].span.start_ns, timeline->folds[i].span.end_ns);
    spans_add_all(&account->busy, &account->analysis->ledger.taken);
    spans_add_all(&account->busy, &timeline->overhead);
    if (account->analysis->idle)
        spans_add_all(&account->busy, account->analysis->idle);
}

int64_t account_free_ns(struct account *account, struct span span) {
    return max_ns(span_ns(span) - spans_within(&account->busy, span.start_ns, span.end_ns), 0);
}

static bool counts(struct analysis *analysis, const struct stretch *stretch, enum cause cause,
                   enum counting counting) {
    if (stretch->sample && facts_of(analysis, stretch->sample->stack)->saver)
        return false; /* the next checkpoint takes as long */
    if (counting == COUNT_EVERYTHING || cause == CAUSE_RUNTIME_COMPILE)
        return true;
    if (counting == COUNT_COMPILING || !sample_names_code(stretch->sample) ||
        stretch->sample->state == FOUND_WAITING)
        return false;
    if (counting == COUNT_NEW_CODE)
        return true;
    if (cause == CAUSE_LIBRARY_INIT)
        return spans_within(&analysis->ledger.taken, stretch->gap.start_ns - MS_NS,
                            stretch->gap.end_ns + MS_NS) > 0;
    return facts_of(analysis, stretch->sample->stack)->activity != NULL;
}

static int64_t shorten(struct stretch *stretch, int64_t by_ns) {
    by_ns = min_ns(max_ns(by_ns, 0), span_ns(stretch->span));
    stretch->span.end_ns -= by_ns;
    return by_ns;
}

/* More time in a function that steady passes run too is more work, and not work done once. Where
 * the passes launch the same, only the user's own code is given that benefit of the doubt. */
static int64_t remove_usual_code(struct account *account, struct path path, enum counting counting,
                                 int64_t usual_ns) {
    struct analysis *analysis = account->analysis;
    struct keymap totals = KEYMAP_OF(int64_t);
    int64_t removed_ns = 0;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (size_t i = 0; i < path.count; i++) {
            struct stretch *stretch = &path.stretches[i];
            if (!sample_names_code(stretch->sample) || path.works[i].cause == CAUSE_RUNTIME_COMPILE)
                continue;
            int64_t *total_ns = entry_of(analysis, &totals, stretch->sample);
            const struct usual *usual = entry_of(analysis, &account->usual, stretch->sample);
            bool is_more_work = usual->ns * USUAL_SHARE >= *total_ns &&
                                (counting != COUNT_EVERYTHING ||
                                 facts_of(analysis, stretch->sample->stack)->is_users);
            if (sweep == 0)
                *total_ns += span_ns(stretch->span);
            else if (usual->looks >= 2)
                removed_ns += shorten(stretch, is_more_work ? INT64_MAX : usual_ns - removed_ns);
        }
    }
    keymap_clear(&totals, NULL);
    return removed_ns;
}

static bool goes_on(struct path path, size_t next) {
    const struct stretch *a = &path.stretches[next - 1];
    const struct stretch *b = &path.stretches[next];
    return span_ns(b->span) > 0 && a->span.end_ns == b->span.start_ns && a->tid == b->tid &&
           a->is_helper == b->is_helper && path.works[next - 1].cause == path.works[next].cause &&
           path.works[next - 1].subject == path.works[next].subject &&
           (a->sample ? sample_is(b->sample, a->sample->state) : !b->sample);
}

/* A sample that was read late lacks the script's frames. */
static bool says_more(struct analysis *analysis, const struct stretch *a, const struct stretch *b) {
    bool has_site = facts_of(analysis, a->sample->stack)->site;
    if (has_site != (facts_of(analysis, b->sample->stack)->site != NULL))
        return has_site;
    return span_ns(a->span) > span_ns(b->span);
}

/* The longest stretch of the function that has most of the time. */
static size_t find_largest(struct analysis *analysis, const struct stretch *stretches, size_t first,
                           size_t end) {
    struct keymap totals = KEYMAP_OF(int64_t);
    size_t largest = first;
    int64_t most_ns = 0;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (size_t i = first; i < end && stretches[i].sample; i++) {
            int64_t *total_ns = entry_of(analysis, &totals, stretches[i].sample);
            if (sweep == 0) {
                *total_ns += span_ns(stretches[i].span);
            } else if (*total_ns > most_ns ||
                       (*total_ns == most_ns &&
                        says_more(analysis, &stretches[i], &stretches[largest]))) {
                most_ns = *total_ns;
                largest = i;
            }
        }
    }
    keymap_clear(&totals, NULL);
    return largest;
}

static void add_sample_evidence(struct analysis *analysis, struct cost *cost,
                                const struct stretch *largest, const struct stretch *first,
                                const struct stretch *end) {
    double looks = 0;
    double faults = 0;
    for (const struct stretch *each = first; each < end; each++) {
        int64_t sample_ns = max_ns(each->sample->end_ns - each->sample->start_ns, 1);
        double share = (double)min_ns(span_ns(each->span), sample_ns) / (double)sample_ns;
        looks += share * (double)each->sample->count;
        faults += share * (double)each->sample->faults;
    }
    const struct sample *sample = largest->sample;
    const struct stack_facts *facts = facts_of(analysis, sample->stack);
    bool is_asleep = sample->state == FOUND_ASLEEP && !largest->is_helper;
    cost->stack = sample->stack;
    cost->detail = sample->detail;
    cost->helper_tid = largest->is_helper ? sample->tid : UNKNOWN;
    cost->in_peer_code =
        activity_may_wait(facts->owner, is_asleep) || activity_may_wait(facts->function, false);
    cost->samples = max_ns((int64_t)(looks + 0.5), 1);
    cost->faults = faults >= FEWEST_FAULTS_TOLD ? (int64_t)faults : UNKNOWN;
    cost->wording = "{doing}: {samples}[, {faults} page faults]";
}

static bool launched_before_loop(struct analysis *analysis, const struct activity *library) {
    for (size_t i = 0; library && i < analysis->loop.passes[0].first; i++) {
        const struct call *call = &analysis->timeline.calls[i];
        if (call->kind == IS_LAUNCH && facts_of(analysis, call->stack)->library == library)
            return true;
    }
    return false;
}

/* Every pass runs in the library. So once that has been used, a look or two there may be a busy
 * machine's doing, unless the same pass has measured work near. */
static bool shows_first_use(struct analysis *analysis, const struct cost *cost) {
    const struct loop *loop = &analysis->loop;
    size_t begun = SORTED_FIND(loop->passes, loop->count, span.start_ns, cost->start_ns + 1);
    if (!begun || cost->duration_ns >= SMALLEST_STALL_NS)
        return true;
    int64_t near_ns =
        max_ns(cost->start_ns - SMALLEST_STALL_NS, loop->passes[begun - 1].span.start_ns);
    int64_t limit_ns = begun < loop->count ? loop->passes[begun].span.start_ns : INT64_MAX;
    return spans_within(&analysis->ledger.taken, near_ns,
                        min_ns(cost->end_ns + SMALLEST_STALL_NS, limit_ns)) > 0 ||
           (cost->start_ns < loop->passes[0].span.end_ns &&
            !launched_before_loop(analysis, facts_of(analysis, cost->stack)->library));
}

/* Neighbours that are the same work make one cost. */
static void add_cost(struct analysis *analysis, struct path path, size_t first, size_t end) {
    const struct stretch *stretches = path.stretches;
    size_t largest = find_largest(analysis, stretches, first, end);
    const struct sample *sample = stretches[largest].sample;
    struct cost cost = cost_of(path.works[largest].cause, stretches[first].tid,
                               stretches[first].span.start_ns, stretches[end - 1].span.end_ns);
    cost.scope = path.works[largest].scope;
    cost.subject = path.works[largest].subject;
    cost.is_inferred = cost.is_between_calls = true;
    if (sample) {
        cost.state = sample->state;
        cost.wording = "the thread was {state}, in code that could not be seen";
    }
    if (sample_names_code(sample))
        add_sample_evidence(analysis, &cost, &stretches[largest], &stretches[first],
                            &stretches[end]);
    if (cost.cause == CAUSE_LIBRARY_INIT && !shows_first_use(analysis, &cost)) {
        cost.cause = CAUSE_HOST_WORK;
        cost.subject = facts_of(analysis, cost.stack)->owner;
    }
    if (cost.duration_ns >= SMALLEST_COST_NS)
        ledger_add(&analysis->ledger, cost);
}

/* The usual time is taken off code that steady passes run, and then off the window's end. */
void account_window(struct account *account, struct span window, enum counting counting,
                    int64_t usual_ns) {
    struct analysis *analysis = account->analysis;
    if (account_free_ns(account, window) - usual_ns < max_ns(SMALLEST_EXCESS_NS, usual_ns / 4))
        return;
    struct path path = {0};
    path.stretches = path_follow(&analysis->timeline, &account->busy, window, &path.count);
    path.works = xcalloc(path.count, sizeof *path.works);
    for (size_t i = 0; i < path.count; i++)
        path.works[i] = work_of_stretch(analysis, &path.stretches[i]);

    usual_ns -= remove_usual_code(account, path, counting, usual_ns);
    for (size_t i = path.count; i-- > 0;) {
        usual_ns -= shorten(&path.stretches[i], usual_ns);
        if (!counts(analysis, &path.stretches[i], path.works[i].cause, counting))
            shorten(&path.stretches[i], INT64_MAX);
    }
    for (size_t first = 0, end; first < path.count; first = end) {
        for (end = first + 1; end < path.count && goes_on(path, end);)
            end++;
        add_cost(analysis, path, first, end);
    }
    free(path.stretches);
    free(path.works);
}
