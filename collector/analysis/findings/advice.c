/* Eager loading is never advised: it makes a framework load thousands of kernels that it won't run.
 */
#include "collector/analysis/findings/advice.h"

#include "collector/analysis/roles.h"
#include "collector/analysis/stalls/fix.h"
#include "collector/analysis/wording.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "collector/store/catalog.sql.h"
#include "collector/store/rules.sql.h"

enum { PARTS_SHOWN = 3 };

#define RUN_ONE_PASS "Run one pass {early}."

/* The patterns, as they are being chosen. */
struct draft {
    struct analysis *analysis;
    const struct finding *finding;
    const char *summary;
    const char *fix;
    bool removes;
    bool has_remedy;  /* a framework gave the fix */
    bool has_no_cure; /* the fix only says why, and a warm-up is all that is left */
    const char *off_switch;
};

static bool fact_is(struct draft *draft, const char *key, const char *value) {
    return catalog_fact_is(draft->analysis->catalog, key, value);
}

static bool equals(const char *text, const char *other) {
    return text && other && strcmp(text, other) == 0;
}

static struct module_by_id_row module_of(struct draft *draft) {
    return sql_module_by_id(draft->analysis->catalog->db, draft->finding->largest->module);
}

/* Whether most of the time that has a stack was spent beneath one of these places. */
static bool is_beneath(struct draft *draft, const struct place *places) {
    struct keymap answers = KEYMAP_OF(bool);
    int64_t lead_ns = 0;
    for (size_t i = 0; i < draft->finding->cost_count; i++) {
        const struct cost *cost = draft->finding->costs[i];
        if (cost->stack == UNKNOWN)
            continue;
        bool added;
        bool *passes = keymap_get(&answers, &cost->stack, sizeof cost->stack, &added);
        if (added)
            *passes = stack_passes_through(draft->analysis->catalog, cost->stack, places);
        lead_ns += *passes ? cost->duration_ns : -cost->duration_ns;
    }
    keymap_clear(&answers, NULL);
    return lead_ns > 0;
}

static const struct stack_facts *largest_stack(struct draft *draft) {
    return facts_of(draft->analysis, draft->finding->largest->stack);
}

/* The variable by which the process had turned a cache off, or NULL. */
static const char *find_off_switch(struct draft *draft, const struct cache *cache) {
    for (const struct setting *off = cache->off; off && off->variable; off++)
        if (matches_any(catalog_fact(draft->analysis->catalog, off->variable), off->values))
            return off->variable;
    return NULL;
}

static void take_remedy(struct draft *draft, const struct remedy *remedy) {
    draft->fix = remedy->fix;
    draft->has_remedy = true;
    draft->has_no_cure = remedy->has_no_cure;
    FOR_EACH_KNOWN(cache, caches, cache->variable) {
        if (equals(cache->variable, remedy->cache))
            draft->off_switch = find_off_switch(draft, cache);
    }
}

static void ask_frameworks(struct draft *draft) {
    FOR_EACH_KNOWN(remedy, remedies, remedy->cause && !draft->has_remedy) {
        if (remedy->cause == draft->finding->cause &&
            (!remedy->subject || equals(remedy->subject, draft->finding->subject)) &&
            (!remedy->frames || is_beneath(draft, remedy->frames)))
            take_remedy(draft, remedy);
    }
}

static void give_fix(struct draft *draft, const char *fix) {
    draft->fix = fix;
    draft->has_no_cure = false;
}

static void give_no_cure(struct draft *draft, const char *reason) {
    draft->fix = reason;
    draft->has_no_cure = true;
}

static void for_start_up(struct draft *draft) {
    if (draft->finding->cause == CAUSE_CONTEXT_CREATE &&
        fact_is(draft, "module_loading", "eager")) {
        draft->summary = "{evidence}, and with eager loading brought in every module";
        draft->fix = "Unless the program uses most of its kernels, set CUDA_MODULE_LOADING=LAZY.";
        draft->removes = true;
    } else if (draft->finding->in_pass) {
        draft->fix = "Start the device {early} (in CUDA, with cudaFree(0)).";
    }
}

static void for_loads(struct draft *draft) {
    if (draft->finding->kernel_count < 2)
        return;
    draft->summary = "first launches of {kernels} kernels, led by {kernel}: {causes}";
    draft->fix =
        RUN_ONE_PASS " Warming up with another kernel loads only that kernel and its module.";
}

/* Only the cache can spare a compile of code that the user can't build. */
static void for_others_ptx(struct draft *draft) {
    if (draft->finding->cause == CAUSE_JIT_COMPILE)
        give_fix(draft, "A library loads this code as PTX, so {cache_fix}.");
    else
        give_no_cure(draft, "A library loads this code as PTX.");
}

/* What can be done depends on whose the image is: NVIDIA's, a package's, or the user's. */
static void for_jit(struct draft *draft) {
    struct catalog *catalog = draft->analysis->catalog;
    const struct stack_facts *facts = largest_stack(draft);
    struct module_by_id_row module = module_of(draft);
    bool is_fatbin = equals(module.image, "fatbin");
    struct place file = {.object = catalog_keep(catalog, module.object)};
    const struct activity *holder = file.object ? activity_of(file) : facts->library;
    bool is_installed = file.object ? !equals(roles_of_place(catalog->db, file, NULL), "user")
                                    : facts->is_through_library;
    if (fact_is(draft, "CUDA_FORCE_PTX_JIT", "1"))
        give_fix(draft, "Unset CUDA_FORCE_PTX_JIT[, or {cache_fix}].");
    else if (holder || (!draft->has_remedy && is_installed && !(is_fatbin && file.object)))
        for_others_ptx(draft);
    else if (!draft->has_remedy && is_installed)
        give_fix(draft, "Install a build of {subject} that has sm_{sm} code[, or {cache_fix}].");
    else if (!draft->has_remedy && !is_fatbin)
        give_fix(draft, "Load a cubin for sm_{sm} in place of the PTX[, or {cache_fix}].");
}

/* That of the process's OpenCL platform, or NULL. */
static const struct cache *find_opencl_cache(struct draft *draft) {
    const char *platform = catalog_fact(draft->analysis->catalog, "platform_*");
    FOR_EACH_KNOWN(cache, caches, platform && cache->variable) {
        if (cache->opencl_platform && starts_with(platform, cache->opencl_platform))
            return cache;
    }
    return NULL;
}

static bool has_compiled_for_binaries(const struct draft *draft) {
    const struct ledger *ledger = &draft->analysis->ledger;
    for (size_t i = 0; i < ledger->count; i++)
        if (equals(ledger->costs[i].subject, SUBJECT_BINARY_COMPILER))
            return true;
    return false;
}

/* Whether most of the time went on programs whose kernels the driver then found in its cache. */
static bool were_builds_cached(struct draft *draft) {
    struct catalog *catalog = draft->analysis->catalog;
    struct keymap cached = KEYMAP_OF(bool);
    FOR_EACH_ROW(row, sql_cached_kernels(catalog->db, catalog->process))
        keymap_get(&cached, &row.kernel, sizeof row.kernel, NULL);
    int64_t lead_ns = 0;
    for (size_t i = 0; i < draft->finding->cost_count; i++) {
        const struct cost *cost = draft->finding->costs[i];
        bool was_cached = keymap_find(&cached, &cost->kernel, sizeof cost->kernel);
        lead_ns += was_cached ? cost->duration_ns : -cost->duration_ns;
    }
    keymap_clear(&cached, NULL);
    return lead_ns > 0 && !has_compiled_for_binaries(draft);
}

/* Saving binaries is advised only where the user makes the build, and asking for them is free. */
static void for_opencl_build(struct draft *draft) {
    const struct cache *cache = find_opencl_cache(draft);
    if (equals(module_of(draft).image, "binary")) {
        draft->removes = false;
        give_fix(draft, "Build {early}. If the cache was empty, {keep_builds}.");
    } else if (cache && cache->binaries_cost && were_builds_cached(draft)) {
        give_no_cure(draft, "The driver's cache was filled, and a build takes this long even so.");
    } else if ((cache && cache->binaries_cost) || has_compiled_for_binaries(draft) ||
               largest_stack(draft)->is_through_library) {
        give_fix(draft, "If the cache was empty, {keep_builds}. What a filled one leaves can only "
                        "be built {early}.");
    } else {
        give_fix(draft, "Save CL_PROGRAM_BINARIES, and use clCreateProgramWithBinary. If the "
                        "cache was empty, it also helps to {keep_builds}.");
    }
}

static void for_compile(struct draft *draft) {
    const char *subject = draft->finding->subject;
    if (equals(subject, SUBJECT_BUILD_COMPILER)) {
        draft->summary = "{evidence}";
        for_opencl_build(draft);
    } else if (equals(subject, SUBJECT_LATE_COMPILER)) {
        draft->summary = "{evidence}";
        give_fix(draft, "To save this, {keep_builds}. Launching the kernel once with this work "
                        "size {early} only moves it.");
    } else if (equals(subject, SUBJECT_BINARY_COMPILER)) {
        draft->summary = "{evidence}";
        give_fix(draft, largest_stack(draft)->is_through_library
                            ? "A library asks for them, so {keep_builds}."
                            : "Ask for a program's binaries only when you install it, or not at "
                              "all, and {keep_builds}.");
    } else if (!draft->has_remedy && largest_stack(draft)->is_through_library) {
        give_no_cure(draft, "A library compiles this, with no cache that accspy knows of.");
    }
}

/* A framework holds the handles and plans itself. */
static void for_library(struct draft *draft) {
    if (!draft->has_remedy && largest_stack(draft)->is_script)
        give_fix(draft, "Run one pass with each shape {early}, so that {subject} is set up then.");
}

static void for_pool(struct draft *draft) {
    if (!draft->has_remedy && equals(draft->finding->subject, SUBJECT_STREAM_POOL))
        draft->fix = "Allocate and free that much {early}, and raise the pool's "
                     "cudaMemPoolAttrReleaseThreshold.";
}

/* Memory that a program has filled itself doesn't fault when it is read. */
static void for_first_touch(struct draft *draft) {
    if (equals(name_of_call(draft->analysis->catalog, draft->finding->largest->call), "h2d"))
        draft->fix = "Nothing had touched this copy's source, as with a mapped file. Read it once "
                     "{early}, or map it with MAP_POPULATE.";
}

static void for_autotune(struct draft *draft) {
    draft->removes = draft->finding->largest->cause == CAUSE_AUTOTUNE;
    if (!draft->removes)
        draft->summary = "building and timing candidates: {causes}";
}

static void for_host_work(struct draft *draft) {
    const struct cost *largest = draft->finding->largest;
    const struct stack_facts *facts = largest_stack(draft);
    draft->removes = largest->scope == SCOPE_MACHINE;
    if (draft->removes)
        draft->fix = "Put the files on a faster disk, or read them once beforehand, so that they "
                     "are in the page cache.";
    else if (largest->state == FOUND_ASLEEP)
        draft->fix = "Take the sleep out of the first pass, or run one pass {early}.";
    else if (!draft->has_remedy && facts->is_users && facts->function)
        draft->fix = "Do the one-time work of {subject} {early}.";
}

/* Only a framework knows why it compiled again. */
static void for_late_work(struct draft *draft) {
    const struct cost *largest = draft->finding->largest;
    bool is_named = largest->cause == CAUSE_RUNTIME_COMPILE || largest->cause == CAUSE_PLAN_BUILD ||
                    largest->cause == CAUSE_AUTOTUNE;
    draft->summary = is_named
                         ? "{when}, when the loop had been steady: {causes}[; most in {subject}]"
                         : "{when}, when the loop had been steady: {causes}";
    draft->fix = fix_for_stall(draft->analysis, largest, draft->finding->pass);
    if (!draft->fix)
        draft->fix =
            "Add this shape or code path to the warm-up, or pad inputs to shapes that it has. "
            "accspy check --no-cold-after catches the next one.";
}

static void (*const improvers[CAUSE_END])(struct draft *draft) = {
    [CAUSE_NONE] = for_late_work,          [CAUSE_DRIVER_INIT] = for_start_up,
    [CAUSE_CONTEXT_CREATE] = for_start_up, [CAUSE_MODULE_LOAD] = for_loads,
    [CAUSE_FUNCTION_LOAD] = for_loads,     [CAUSE_JIT_COMPILE] = for_jit,
    [CAUSE_JIT_CACHE_LOAD] = for_jit,      [CAUSE_RUNTIME_COMPILE] = for_compile,
    [CAUSE_MEMORY_POOL] = for_pool,        [CAUSE_AUTOTUNE] = for_autotune,
    [CAUSE_HOST_WORK] = for_host_work,     [CAUSE_LIBRARY_INIT] = for_library,
    [CAUSE_FIRST_TOUCH] = for_first_touch,
};

struct part {
    int64_t minus_ns;
    const char *name;
};

static char *list_parts(const struct finding *finding, bool by_subject) {
    struct part *parts = xcalloc(finding->cost_count, sizeof *parts);
    size_t count = 0;
    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct cost *cost = finding->costs[i];
        const char *name = by_subject && cost->subject ? cost->subject : causes[cost->cause].name;
        size_t at = 0;
        while (at < count && strcmp(parts[at].name, name) != 0)
            at++;
        count += at == count;
        parts[at] = (struct part){parts[at].minus_ns - cost->wall_ns + cost->repeated_ns, name};
    }
    qsort(parts, count, sizeof *parts, sorted_by_first_value);
    char *text = xstrdup("");
    for (size_t i = 0; i < count && i < PARTS_SHOWN; i++)
        text = reconcat(text, text, i ? ", " : "", parts[i].name, " ",
                        figure_time(-parts[i].minus_ns).text, NULL);
    free(parts);
    return reconcat(text, text, count > PARTS_SHOWN ? " and more" : "", NULL);
}

static char *describe_cache_fix(struct draft *draft) {
    if (draft->finding->cause != CAUSE_JIT_COMPILE)
        return NULL;
    if (fact_is(draft, "jit_cache", "disabled"))
        return xstrdup("unset CUDA_CACHE_DISABLE");
    if (fact_is(draft, "jit_cache", "unwritable"))
        return xstrdup("set CUDA_CACHE_PATH to a folder that can be written");
    if (fact_is(draft, "jit_cache", "too small"))
        return xstrdup("set CUDA_CACHE_MAXSIZE=4294967296");
    const char *path = catalog_fact(draft->analysis->catalog, "jit_cache_path");
    return concat("keep the cache (CUDA_CACHE_PATH", path ? ", now " : "", path ? path : "",
                  ") between runs", NULL);
}

static char *describe_keeping_builds(struct draft *draft) {
    const struct cache *cache = find_opencl_cache(draft);
    const char *off_switch = cache ? find_off_switch(draft, cache) : NULL;
    if (off_switch)
        return concat("unset ", off_switch, NULL);
    return cache ? concat("keep ", cache->variable, " (by default ", cache->folder,
                          ") between runs", NULL)
                 : xstrdup("keep the driver's cache between runs");
}

static char *describe_when(const struct analysis *analysis, const struct finding *finding) {
    const struct cost *first = finding->costs[0];
    return concat(figure_time(first->start_ns - analysis->timeline.origin_ns).text,
                  " into the process, ", finding->pass ? "in pass " : "after pass ",
                  figure_count(finding->pass ? finding->pass : first->passes_before).text, NULL);
}

static const char *whole_fix(const struct draft *draft) {
    const char *ending = !draft->has_no_cure       ? ""
                         : draft->finding->in_pass ? " Run one pass with each shape {early}."
                                                   : " " NO_KNOWN_FIX;
    return catalog_take(
        draft->analysis->catalog,
        concat("[Unset {off_switch}, which turns the cache off. ]", draft->fix, ending, NULL));
}

struct advice advice_for(struct analysis *analysis, const struct finding *finding) {
    const struct cause_entry *entry = &causes[finding->cause];
    struct draft draft = {analysis, finding, entry->summary ? entry->summary : "{evidence}",
                          entry->fix, entry->removes};
    ask_frameworks(&draft);
    if (improvers[finding->cause])
        improvers[finding->cause](&draft);

    struct catalog *catalog = analysis->catalog;
    const struct cost *largest = finding->largest;
    const struct word words[] = {
        {"subject", finding->subject ? finding->subject : largest->subject},
        {"kernel", largest->kernel == UNKNOWN && cause_is_load(finding->cause)
                       ? "the module's kernel"
                       : name_of_kernel(catalog, largest->kernel)},
        {"evidence", catalog_take(catalog, wording_evidence(catalog, largest))},
        {"causes", catalog_take(catalog, list_parts(finding, false))},
        {"subjects", catalog_take(catalog, list_parts(finding, true))},
        {"all_bytes", catalog_keep(catalog, figure_bytes(finding->bytes).text)},
        {"all_samples", catalog_keep(catalog, figure_count(finding->samples).text)},
        {"allocations", catalog_take(catalog, string_format("%zu allocation%s", finding->cost_count,
                                                            finding->cost_count == 1 ? "" : "s"))},
        {"kernels", catalog_take(catalog, string_format("%zu", finding->kernel_count))},
        {"in_pass", finding->in_pass ? "" : NULL},
        {"compiler", finding->subject ? finding->subject : "a compiler"},
        {"cache_fix", catalog_take(catalog, describe_cache_fix(&draft))},
        {"keep_builds", catalog_take(catalog, describe_keeping_builds(&draft))},
        {"off_switch", draft.off_switch},
        {"when", catalog_take(catalog, describe_when(analysis, finding))},
        {0},
    };
    return (struct advice){wording_fill(catalog, draft.summary, largest, words),
                           wording_fill(catalog, whole_fix(&draft), largest, words),
                           draft.removes && !draft.has_no_cure,
                           !draft.has_no_cure || finding->in_pass};
}
