#include "collector/analysis/findings/findings.h"

#include "collector/analysis/findings/advice.h"
#include "collector/base/memory.h"
#include "collector/store/cold.sql.h"

enum {
    FINDINGS_MAX = 50,
    FEWEST_SAMPLES = 4,
    STEADY_SHARE = 10,
    WHOLE_SHARE = 100,
    LAUNCHES_TO_GO_ON = 10
};

#define SMALLEST_NS (100 * US_NS)
#define SMALLEST_ANYWHERE_NS (10 * MS_NS)
#define SMALLEST_SAMPLED_NS (2 * MS_NS)
#define BURST_PAUSE_NS (200 * MS_NS)

struct grouping {
    struct analysis *analysis;
    struct finding *findings;
    size_t count;
    struct keymap numbers;
    struct keymap compiled; /* by module: the JIT cause, if it had one */
    int64_t burst;
    int64_t burst_end_ns;
};

/* A library's first use is one thing to its user, whatever it loads. So is a kernel's. */
static struct finding classify(struct grouping *grouping, const struct cost *cost) {
    struct analysis *analysis = grouping->analysis;
    const struct loop *loop = &analysis->loop;
    const struct stack_facts *facts = facts_of(analysis, cost->stack);
    const enum cause *jit = keymap_find(&grouping->compiled, &cost->module, sizeof cost->module);
    enum cause cause = cost->cause;
    bool is_load = cause_is_load(cause) || (cause == CAUSE_UNEXPLAINED && cost->kernel != UNKNOWN);
    bool has_subject = cause == CAUSE_RUNTIME_COMPILE || cause == CAUSE_MEMORY_POOL;
    if (cause_is_start_up(cause))
        return (struct finding){cause};
    if (loop->is_main && loop->steady_from && cost->start_ns >= loop->steady_after_ns)
        return (struct finding){CAUSE_NONE, .pass = cost->pass};
    if (cause_is_jit(cause) || (jit && cost->reads_image))
        return (struct finding){jit ? *jit : cause,
                                name_of_image(analysis->catalog, cost->module, cost->stack)};
    /* A library's tuner also builds and loads every candidate. */
    if (cause == CAUSE_AUTOTUNE || (facts->library && facts->tuner))
        return (struct finding){CAUSE_AUTOTUNE, facts->tuner};
    if (facts->library && !(cause == CAUSE_RUNTIME_COMPILE && facts->front_end) &&
        (is_load || has_subject || cause == CAUSE_LIBRARY_INIT || cause == CAUSE_PLAN_BUILD ||
         cause == CAUSE_LIBRARY_LOAD || cause == CAUSE_DRIVER_SETUP))
        return (struct finding){CAUSE_LIBRARY_INIT, facts->library->name};
    if (is_load)
        return (struct finding){CAUSE_MODULE_LOAD};
    if (has_subject || cause == CAUSE_HOST_WORK)
        return (struct finding){cause, cost->subject};
    return (struct finding){cause, cause == CAUSE_FIRST_TOUCH ? facts->site : NULL};
}

/* What is paid before the loop is where a warm-up would put it, and only compiling can be cured. */
static bool is_worth_advice(const struct loop *loop, const struct cost *cost, enum cause cause) {
    if ((cause && !causes[cause].fix) ||
        (cost->cause == CAUSE_HOST_WORK && cost->state == FOUND_WAITING))
        return false;
    if (!cause || cause_is_start_up(cause) || cause == CAUSE_JIT_COMPILE ||
        cause == CAUSE_RUNTIME_COMPILE)
        return true;
    if (cost->pass == 1 && loop->first_is_warm_up)
        return cause == CAUSE_JIT_CACHE_LOAD || cause == CAUSE_AUTOTUNE;
    return cost->pass || (!loop->is_main && cause != CAUSE_HOST_WORK && cause != CAUSE_MEMORY_POOL);
}

/* No warm-up spares a checkpoint the fresh memory that it copies into. */
static bool is_in_checkpoint(struct analysis *analysis, const struct cost *cost) {
    const struct sample *sample = sample_at(&analysis->timeline.samples, cost->tid, cost->start_ns);
    return facts_of(analysis, cost->stack)->saver ||
           (sample && facts_of(analysis, sample->stack)->saver);
}

/* Late work outside any pass is grouped into bursts, which have negative numbers. */
static void add_cost(struct grouping *grouping, const struct cost *cost) {
    struct finding kind = classify(grouping, cost);
    if (!is_worth_advice(&grouping->analysis->loop, cost, kind.cause) ||
        is_in_checkpoint(grouping->analysis, cost))
        return;
    bool is_burst = finding_is_late(&kind) && !cost->pass;
    if (is_burst) {
        grouping->burst -= cost->start_ns > grouping->burst_end_ns + BURST_PAUSE_NS;
        grouping->burst_end_ns = cost->end_ns;
    }
    const int64_t key[] = {kind.cause, kind.cause == CAUSE_HOST_WORK ? cost->scope : 0,
                           is_burst ? grouping->burst : kind.pass,
                           (intptr_t)catalog_keep(grouping->analysis->catalog, kind.subject)};
    size_t *number = keymap_get(&grouping->numbers, key, sizeof key, NULL);
    if (!*number) {
        *ARRAY_APPEND(grouping->findings, grouping->count) = kind;
        *number = grouping->count;
    }
    struct finding *finding = &grouping->findings[*number - 1];
    finding->ns += cost->wall_ns - cost->repeated_ns;
    finding->bytes += max_ns(cost->bytes, 0);
    finding->samples += max_ns(cost->samples, 0);
    finding->in_pass |= cost->pass != 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers
    *ARRAY_APPEND(finding->costs, finding->cost_count) = cost;
}

static int64_t *total_of(struct analysis *analysis, struct keymap *totals,
                         const struct cost *cost) {
    const char *function =
        cost->is_between_calls ? facts_of(analysis, cost->stack)->function : NULL;
    const int64_t key[] = {cost->kernel, (intptr_t)function, (intptr_t)cost->subject, cost->cause};
    return keymap_get(totals, key, sizeof key, NULL);
}

/* A compiler's time is spread over many functions, so that none of them may have most. */
static bool is_late_compile(const struct finding *finding) {
    int64_t ns = 0;
    for (size_t i = 0; i < finding->cost_count; i++)
        ns += finding->costs[i]->cause == CAUSE_RUNTIME_COMPILE ? finding->costs[i]->wall_ns : 0;
    return finding_is_late(finding) && ns * 2 > finding->ns;
}

/* Costs are fragments, so the largest is the longest of the kernel or function that has most. */
static void find_largest(struct analysis *analysis, struct finding *finding) {
    struct keymap totals = KEYMAP_OF(int64_t);
    bool compiles = is_late_compile(finding);
    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct cost *cost = finding->costs[i];
        bool is_aside = cost->cause == CAUSE_UNEXPLAINED ||
                        (compiles && cost->cause != CAUSE_RUNTIME_COMPILE) ||
                        (cause_is_jit(finding->cause) && cost->cause != finding->cause);
        *total_of(analysis, &totals, cost) += is_aside ? 0 : cost->duration_ns;
    }
    int64_t most_ns = -1;
    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct cost *cost = finding->costs[i];
        int64_t ns = *total_of(analysis, &totals, cost);
        if (ns > most_ns || (ns == most_ns && cost->duration_ns > finding->largest->duration_ns))
            finding->largest = cost;
        most_ns = max_ns(most_ns, ns);
    }
    keymap_clear(&totals, NULL);
}

/* First launches are named after the larger of their two loads. */
static void sum_up(struct finding *finding) {
    struct keymap kernels = KEYMAP_OF(bool);
    int64_t module_ns = 0;
    int64_t function_ns = 0;
    int64_t unexplained_ns = 0;
    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct cost *cost = finding->costs[i];
        module_ns += cost->cause == CAUSE_MODULE_LOAD ? cost->duration_ns : 0;
        function_ns += cost->cause == CAUSE_FUNCTION_LOAD ? cost->duration_ns : 0;
        unexplained_ns += cost->cause == CAUSE_UNEXPLAINED ? cost->duration_ns : 0;
        if (cost->kernel != UNKNOWN)
            keymap_get(&kernels, &cost->kernel, sizeof cost->kernel, NULL);
    }
    finding->kernel_count = keymap_count(&kernels);
    if (finding->cause == CAUSE_MODULE_LOAD && module_ns <= function_ns)
        finding->cause = CAUSE_FUNCTION_LOAD;
    if (unexplained_ns * 2 > finding->ns)
        finding->cause = CAUSE_UNEXPLAINED;
    keymap_clear(&kernels, NULL);
}

/* A program often ends with a kernel or two that it has not used before. */
static bool comes_at_the_end(const struct analysis *analysis, const struct finding *finding) {
    size_t launches = 0;
    for (size_t i =
             timeline_find(&analysis->timeline, finding->costs[finding->cost_count - 1]->start_ns);
         i < analysis->timeline.call_count && launches < LAUNCHES_TO_GO_ON; i++)
        launches += analysis->timeline.calls[i].kind == IS_LAUNCH;
    return !timeline_is_cut_off(&analysis->timeline) && launches < LAUNCHES_TO_GO_ON;
}

static bool matters(const struct analysis *analysis, const struct finding *finding,
                    int64_t whole_ns) {
    const struct loop *loop = &analysis->loop;
    if (cause_is_start_up(finding->cause))
        return finding->ns >= MS_NS;
    bool is_sampled = true;
    for (size_t i = 0; i < finding->cost_count; i++)
        is_sampled &= finding->costs[i]->is_between_calls;
    /* Where only samples show it, a little is more likely a hiccup than anything done once. */
    int64_t least_ns =
        finding->cause == CAUSE_HOST_WORK ? SMALLEST_SAMPLED_NS : SMALLEST_ANYWHERE_NS;
    if (finding->cause == CAUSE_UNEXPLAINED ||
        (is_sampled && (finding->ns < least_ns || finding->samples < FEWEST_SAMPLES)))
        return false;
    if (loop->is_main && !finding->in_pass &&
        (!finding_is_late(finding) || comes_at_the_end(analysis, finding)))
        return finding->ns >= SMALLEST_ANYWHERE_NS;
    return finding->ns >= SMALLEST_NS &&
           (finding_is_late(finding) || finding->ns * WHOLE_SHARE >= whole_ns) &&
           (!loop->is_main || finding->ns * STEADY_SHARE >= loop->steady_ns);
}

static int by_cost(const void *left, const void *right) {
    const struct finding *a = left;
    const struct finding *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

static void store(struct analysis *analysis, const struct finding *finding) {
    const struct cost *largest = finding->largest;
    int64_t stack = largest->stack;
    int64_t kernel = largest->kernel;
    for (size_t i = 0; i < finding->cost_count; i++) {
        if (!facts_of(analysis, stack)->site && finding->costs[i]->stack != UNKNOWN)
            stack = finding->costs[i]->stack;
        if (finding_is_late(finding) && kernel == UNKNOWN)
            kernel = finding->costs[i]->kernel;
    }
    struct advice advice = advice_for(analysis, finding);
    sql_add_cold_finding(analysis->catalog->db, analysis->catalog->process,
                         finding_is_late(finding) ? "late_cold_work" : causes[finding->cause].name,
                         kernel, finding->ns, advice.evidence, advice.fix,
                         advice.has_effect ? advice.removes : UNKNOWN, stack, largest->pass,
                         finding->subject);
    free(advice.evidence);
    free(advice.fix);
}

void findings_store(struct analysis *analysis) {
    struct grouping grouping = {analysis, .numbers = KEYMAP_OF(size_t),
                                .burst_end_ns = analysis->timeline.origin_ns,
                                .compiled = KEYMAP_OF(enum cause)};
    for (size_t i = 0; i < analysis->ledger.count; i++) {
        const struct cost *cost = &analysis->ledger.costs[i];
        if (cause_is_jit(cost->cause) && cost->module != UNKNOWN) {
            enum cause *cause =
                keymap_get(&grouping.compiled, &cost->module, sizeof cost->module, NULL);
            *cause = *cause == CAUSE_JIT_COMPILE ? *cause : cost->cause;
        }
    }
    for (size_t i = 0; i < analysis->ledger.count; i++)
        add_cost(&grouping, &analysis->ledger.costs[i]);

    int64_t whole_ns = 0;
    for (size_t i = 0; i < grouping.count; i++) {
        struct finding *finding = &grouping.findings[i];
        find_largest(analysis, finding);
        sum_up(finding);
        whole_ns += cause_is_start_up(finding->cause) || finding_is_late(finding) ? 0 : finding->ns;
    }
    if (grouping.count)
        qsort(grouping.findings, grouping.count, sizeof *grouping.findings, by_cost);
    sql_forget_cold_findings(analysis->catalog->db, analysis->catalog->process);
    for (size_t i = 0, stored = 0; i < grouping.count; i++) {
        if (matters(analysis, &grouping.findings[i], whole_ns) && stored++ < FINDINGS_MAX)
            store(analysis, &grouping.findings[i]);
        free(grouping.findings[i].costs);
    }
    free(grouping.findings);
    keymap_clear(&grouping.numbers, NULL);
    keymap_clear(&grouping.compiled, NULL);
}
