/* A phase is the program's wait for one piece of work, as the shim timed it. The JIT work within it
 * is cut out into costs of its own, and the profiler's work within it is taken off. What is left
 * has the phase's cause. */
#include "collector/analysis/rules/rules.h"

#include "collector/analysis/rules/phase_list.h"
#include "collector/base/memory.h"
#include "collector/store/rules.sql.h"
#include "schema/kinds.h"

#define SMALLEST_EXCESS_NS (5 * US_NS)
#define SLOWEST_WARM_LAUNCH_NS (20 * US_NS)
#define SMALLEST_PRINTF_NS MS_NS

/* With no scope or wording, those of the cause. */
struct meaning {
    enum cause cause;
    enum scope scope;
    const char *wording;
    const char *subject;
};

static const struct meaning phases[PHASE_KIND_END] = {
    [PHASE_DRIVER_INIT] = {CAUSE_DRIVER_INIT},
    [PHASE_CONTEXT_CREATE] = {CAUSE_CONTEXT_CREATE},
    [PHASE_IMAGE_READ] = {CAUSE_MODULE_LOAD, .wording = "{call} read the code image"},
    [PHASE_LINK] = {CAUSE_MODULE_LOAD, .wording = "{call} linked device code"},
    [PHASE_MODULE_LOAD] = {CAUSE_MODULE_LOAD},
    [PHASE_FUNCTION_LOOKUP] = {CAUSE_FUNCTION_LOAD, .wording = "{call} found the kernel"},
    [PHASE_FUNCTION_LOAD] = {CAUSE_FUNCTION_LOAD},
    [PHASE_FIRST_LAUNCH] =
        {CAUSE_UNEXPLAINED, SCOPE_KERNEL,
         "{call} took this much longer than a warm launch, with the loads taken out"},
    [PHASE_GRAPH_SETUP] = {CAUSE_GRAPH_SETUP},
    [PHASE_FIRST_REPLAY] =
        {CAUSE_GRAPH_SETUP,
         .wording = "{call} took this much longer for a graph's first replay than for its second"},
    [PHASE_STACK_GROWTH] = {CAUSE_LOCAL_MEMORY_RESIZE},
    [PHASE_STACK_LIMIT] = {CAUSE_LOCAL_MEMORY_RESIZE},
    [PHASE_BUILD] = {CAUSE_RUNTIME_COMPILE, SCOPE_MODULE, "{call} built device code",
                     SUBJECT_BUILD_COMPILER},
    [PHASE_BINARY_BUILD] =
        {CAUSE_RUNTIME_COMPILE, SCOPE_MODULE,
         "{call} compiled the program's kernels, as it was asked for their binaries",
         SUBJECT_BINARY_COMPILER},
    [PHASE_LATE_COMPILE] =
        {CAUSE_RUNTIME_COMPILE, SCOPE_SHAPE,
         "{call} held the kernel back this long after its launch, to compile it for this work size",
         SUBJECT_LATE_COMPILER},
    [PHASE_LATE_LOAD] =
        {CAUSE_FUNCTION_LOAD, SCOPE_SHAPE,
         "{call} held the kernel back this long after its launch, to load it for this work size"},
};

static const struct meaning jit_work[SPAN_KIND_END] = {
    [SPAN_JIT_COMPILE] = {CAUSE_JIT_COMPILE},
    [SPAN_JIT_CACHE_STORE] = {CAUSE_JIT_COMPILE,
                              .wording = "{call} stored the compiled code in the cache"},
    [SPAN_JIT_CACHE_LOAD] = {CAUSE_JIT_CACHE_LOAD},
};

static const struct meaning inferred_jit = {
    CAUSE_JIT_COMPILE, .wording = "{call} loaded the JIT compiler; the time includes the load, "
                                  "which only the device tracer tells apart"};
static const struct meaning printf_setup = {CAUSE_PRINTF_MALLOC_SETUP};
static const struct meaning runtime_gap = {
    CAUSE_FUNCTION_LOAD,
    .wording = "{call} was followed by the runtime's own work to ready the kernel"};

struct jit {
    const struct meaning *meaning; /* NULL once a phase has claimed it */
    struct cost cost;
};

struct reading {
    struct analysis *analysis;
    struct jit *jits; /* by start */
    size_t jit_count;
    size_t first_open_jit;
    bool printf_is_set_up;
};

static uint32_t kind_named(const char *name, const char *(*name_of)(uint32_t), uint32_t end) {
    for (uint32_t kind = 0; name && kind < end; kind++)
        if (name_of(kind) && strcmp(name_of(kind), name) == 0)
            return kind;
    return end;
}

/* Which image it was, what it lacked, and why the cache didn't have it. */
static void describe_jit(struct catalog *catalog, struct cost *cost) {
    const char *cache =
        cost->cause == CAUSE_JIT_COMPILE ? catalog_fact(catalog, "jit_cache") : NULL;
    if (cache && strcmp(cache, "missed") != 0 && strcmp(cache, "empty") != 0)
        cost->scope = SCOPE_PROCESS;
    cost->subject =
        cost->module == UNKNOWN ? NULL : name_of_image(catalog, cost->module, cost->stack);
    cost->remark = "[: {detail}][; {subject} has {has}][; the GPU needs {needs}][; the cache was "
                   "{cache}][{cache_missed}; the cache had no entry for it]";
}

/* An excess smaller than the launch itself is noise. */
static int64_t excess_ns(const struct meaning *meaning, int64_t ns, int64_t warm_ns) {
    if (warm_ns == UNKNOWN)
        return 0;
    bool is_clear = meaning == &phases[PHASE_FIRST_REPLAY]
                        ? ns >= warm_ns * 5 / 4
                        : ns >= 2 * warm_ns && ns - warm_ns >= SMALLEST_EXCESS_NS;
    return is_clear ? ns - warm_ns : 0;
}

static int64_t stack_of_launch(const struct timeline *timeline, const struct cost *cost) {
    for (size_t i = timeline_find(timeline, cost->start_ns + 1);
         cost->start_ns < timeline->cut_off_ns && i-- > 0;)
        if (timeline->calls[i].kernel == cost->kernel && timeline->calls[i].stack != UNKNOWN)
            return timeline->calls[i].stack;
    return UNKNOWN;
}

/* `cost` says whose time it was, and `phase` is NULL if it is no part of one. */
static void add_part(struct reading *reading, const struct meaning *meaning, struct cost cost,
                     struct span span, const struct timed_phases_row *phase) {
    struct catalog *catalog = reading->analysis->catalog;
    if (span_ns(span) <= 0)
        return;
    cost.start_ns = span.start_ns;
    cost.end_ns = span.end_ns;
    cost.duration_ns =
        span_ns(span) - max_ns(sql_overhead_in_driver_ns(catalog->db, catalog->process, cost.tid,
                                                         span.start_ns, span.end_ns),
                               0);
    bool is_late = meaning == &phases[PHASE_LATE_COMPILE] || meaning == &phases[PHASE_LATE_LOAD];
    bool is_excess =
        phase && (meaning == &phases[PHASE_FIRST_LAUNCH] ||
                  meaning == &phases[PHASE_STACK_GROWTH] || meaning == &phases[PHASE_FIRST_REPLAY]);
    if (is_excess)
        cost.duration_ns = excess_ns(meaning, cost.duration_ns, phase->warm_ns);
    if (is_excess && meaning == &phases[PHASE_FIRST_LAUNCH] && phase->has_printf > 0 &&
        !reading->printf_is_set_up && cost.duration_ns >= SMALLEST_PRINTF_NS) {
        meaning = &printf_setup;
        reading->printf_is_set_up = true;
    }

    cost.cause = meaning->cause;
    cost.scope = meaning->scope ? meaning->scope : causes[cost.cause].scope;
    cost.wording = meaning->wording;
    cost.subject =
        cost.cause == CAUSE_GRAPH_SETUP ? name_of_call(catalog, cost.call) : meaning->subject;
    cost.reads_image = meaning == &phases[PHASE_IMAGE_READ];
    cost.is_inferred = is_late || is_excess || meaning == &inferred_jit;
    if (is_late)
        cost.stack = stack_of_launch(&reading->analysis->timeline, &cost);
    if (cause_is_jit(cost.cause)) {
        describe_jit(catalog, &cost);
    } else if (phase && cost.cause == CAUSE_LOCAL_MEMORY_RESIZE) {
        cost.bytes = phase->amount;
        cost.device_bytes = phase->extent;
    } else if (phase && cost.cause == CAUSE_MODULE_LOAD && !phase->is_cubin &&
               !reading->analysis->timeline.jit_traced) {
        cost.remark = "; whether JIT work is part of this is unknown";
    }
    ledger_add(&reading->analysis->ledger, cost);
}

/* JIT work with no thread was on one of the driver's, for whichever phase it overlaps. */
static void add_phase(struct reading *reading, const struct meaning *meaning,
                      const struct timed_phases_row *phase) {
    struct cost cost = cost_of(meaning->cause, phase->tid, phase->start_ns, phase->end_ns);
    cost.call = phase->call;
    cost.kernel = phase->kernel;
    cost.module = phase->module;
    cost.stack = phase->stack;
    while (reading->first_open_jit < reading->jit_count &&
           reading->jits[reading->first_open_jit].cost.end_ns < phase->start_ns)
        reading->first_open_jit++;

    int64_t cursor_ns = phase->start_ns;
    for (size_t i = reading->first_open_jit;
         i < reading->jit_count && reading->jits[i].cost.start_ns < phase->end_ns; i++) {
        struct jit *jit = &reading->jits[i];
        int64_t middle_ns = jit->cost.start_ns + jit->cost.duration_ns / 2;
        if (!jit->meaning || (jit->cost.tid != phase->tid && jit->cost.tid != UNKNOWN) ||
            middle_ns < phase->start_ns || middle_ns > phase->end_ns)
            continue;
        struct span span = {max_ns(jit->cost.start_ns, cursor_ns),
                            min_ns(jit->cost.end_ns, phase->end_ns)};
        struct cost within = cost;
        within.detail = jit->cost.detail;
        add_part(reading, meaning, cost, (struct span){cursor_ns, span.start_ns}, phase);
        add_part(reading, jit->meaning, within, span, phase);
        cursor_ns = max_ns(cursor_ns, span.end_ns);
        jit->meaning = NULL;
    }
    add_part(reading, meaning, cost, (struct span){cursor_ns, phase->end_ns}, phase);
}

static int64_t thread_of_launch(const struct timeline *timeline,
                                const struct timed_phases_row *phase) {
    for (size_t i = timeline_find(timeline, phase->start_ns + 1);
         phase->start_ns < timeline->cut_off_ns && i-- > 0;)
        if (timeline->calls[i].kernel == phase->kernel)
            return timeline->calls[i].tid;
    return UNKNOWN;
}

/* For each thread, the spans in which it built programs. */
static struct keymap find_builds(const struct phase_list *list) {
    struct keymap builds = KEYMAP_OF(struct spans);
    for (size_t i = 0; i < list->count; i++) {
        const struct timed_phases_row *phase = &list->phases[i];
        uint32_t kind = kind_named(phase->kind, phase_kind_name, PHASE_KIND_END);
        if (kind == PHASE_BUILD || kind == PHASE_BINARY_BUILD)
            spans_add(keymap_get(&builds, &phase->tid, sizeof phase->tid, NULL), phase->start_ns,
                      phase->end_ns);
    }
    return builds;
}

static void release_spans(void *spans) {
    spans_free(spans);
}

/* A thread that launches a kernel and goes on to build its next program is not waiting for that
 * kernel, and the time is the build's. */
static void add_late_compile(struct reading *reading, struct keymap *builds,
                             struct timed_phases_row phase) {
    int64_t tid = thread_of_launch(&reading->analysis->timeline, &phase);
    struct spans *own = keymap_get(builds, &tid, sizeof tid, NULL);
    struct span rest = {phase.start_ns, phase.end_ns};
    for (struct span part; spans_next_gap(own, &rest, &part);) {
        phase.start_ns = part.start_ns;
        phase.end_ns = part.end_ns;
        add_phase(reading, &phases[PHASE_LATE_COMPILE], &phase);
    }
}

void rule_phases(struct analysis *analysis) {
    struct db *db = analysis->catalog->db;
    int64_t process = analysis->catalog->process;
    struct reading reading = {analysis};
    FOR_EACH_ROW(row, sql_jit_work(db, process)) {
        uint32_t kind = kind_named(row.kind, jit_kind_name, SPAN_KIND_END);
        struct jit jit = {kind < SPAN_KIND_END ? &jit_work[kind] : NULL,
                          cost_of(CAUSE_NONE, row.tid, row.start_ns, row.end_ns)};
        jit.cost.detail = catalog_keep(analysis->catalog, row.cache_entry);
        *ARRAY_APPEND(reading.jits, reading.jit_count) = jit;
    }
    int64_t typical_ns = sql_typical_warm_launch_ns(db, process, SLOWEST_WARM_LAUNCH_NS);
    struct phase_list list = phase_list_load(analysis->catalog);
    struct keymap builds = find_builds(&list);
    for (size_t i = 0; i < list.count; i++) {
        struct timed_phases_row phase = list.phases[i];
        uint32_t kind = kind_named(phase.kind, phase_kind_name, PHASE_KIND_END);
        spans_add(&analysis->ledger.taken, phase.start_ns, phase.end_ns);
        if (phase.warm_ns == UNKNOWN && kind != PHASE_FIRST_REPLAY)
            phase.warm_ns = typical_ns;
        if (kind == PHASE_LATE_COMPILE)
            add_late_compile(&reading, &builds, phase);
        else if (kind < PHASE_KIND_END && phases[kind].cause)
            add_phase(&reading, phase.loaded_compiler == 1 ? &inferred_jit : &phases[kind], &phase);
    }
    for (size_t i = 0; i < list.gap_count; i++) {
        struct runtime_gap gap = list.gaps[i];
        struct cost cost = cost_of(CAUSE_NONE, gap.tid, 0, 0);
        cost.call = gap.call;
        cost.kernel = gap.kernel;
        cost.module = gap.module;
        cost.stack = gap.stack;
        add_part(&reading, &runtime_gap, cost,
                 (struct span){gap.start_ns, gap.start_ns + gap.gap_ns}, NULL);
    }
    for (size_t i = 0; i < reading.jit_count; i++) { /* those inside calls that aren't traced */
        const struct jit *jit = &reading.jits[i];
        if (jit->meaning)
            add_part(&reading, jit->meaning, jit->cost,
                     (struct span){jit->cost.start_ns, jit->cost.end_ns}, NULL);
    }
    keymap_clear(&builds, release_spans);
    phase_list_free(&list);
    free(reading.jits);
}
