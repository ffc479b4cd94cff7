/* The words of each finding. Eager loading is never advised: it makes a framework load thousands of
 * kernels that it won't run. */
#include "collector/analysis/findings.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/stack_facts.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

#include <strings.h>

enum { PARTS_SHOWN = 3, COSTS_SEARCHED = 8 };

#define EARLY "before the timed part"

typedef struct advice adviser(struct analysis *analysis, const struct finding *finding);

struct part {
    const char *name;
    int64_t ns;
};

static int by_time(const void *left, const void *right) {
    const struct part *a = left;
    const struct part *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

/* "module_load 80 ms, library_init 35 ms", by cause or by subject. */
static char *list_parts(const struct finding *finding, bool by_subject) {
    struct part *parts = xcalloc(finding->cost_count, sizeof *parts);
    size_t count = 0;
    for (size_t i = 0; i < finding->cost_count; i++) {
        const struct cost *cost = finding->costs[i];
        const char *name = by_subject && cost->subject ? cost->subject : cost->cause;
        size_t at = 0;
        while (at < count && strcmp(parts[at].name, name) != 0)
            at++;
        count += at == count;
        parts[at] = (struct part){name, parts[at].ns + cost->wall_ns};
    }
    qsort(parts, count, sizeof *parts, by_time);
    char *text = xstrdup("");
    for (size_t i = 0; i < count && i < PARTS_SHOWN; i++)
        text = reconcat(text, text, i ? ", " : "", parts[i].name, " ",
                        figure_time(parts[i].ns).text, NULL);
    free(parts);
    return reconcat(text, text, count > PARTS_SHOWN ? " and more" : "", NULL);
}

/* The evidence is `lead`, which is freed, and then the parts. */
static char *with_parts(char *lead, const struct finding *finding, bool by_subject) {
    char *parts = list_parts(finding, by_subject);
    lead = reconcat(lead, lead, ": ", parts, NULL);
    free(parts);
    return lead;
}

static struct advice as_measured(const struct finding *finding, char *fix, bool removes) {
    return (struct advice){xstrdup(finding->largest->evidence), fix, removes};
}

static bool fact_is(struct analysis *analysis, const char *key, const char *value) {
    const char *fact = analysis_fact(analysis, key);
    return fact && strcasecmp(fact, value) == 0;
}

/* Whether the largest cost, or one of the first, has a frame in such an object or file. */
static bool is_in(struct analysis *analysis, const struct finding *finding, const char *pattern) {
    bool found = false;
    for (size_t i = 0; i <= finding->cost_count && i < COSTS_SEARCHED && !found; i++) {
        sqlite3_stmt *row = db_query(
            analysis->db,
            "SELECT 1 FROM frames WHERE stack = ? AND coalesce(object, file) GLOB :pattern",
            INTS((i ? finding->costs[i - 1] : finding->largest)->stack), TEXTS(pattern));
        found = db_next(analysis->db, row);
        sqlite3_reset(row);
    }
    return found;
}

static struct advice for_start_up(struct analysis *analysis, const struct finding *finding) {
    if (strcmp(finding->rule, "context_create") == 0 &&
        fact_is(analysis, "module_loading", "eager"))
        return (struct advice){
            concat(finding->largest->evidence, ", and with eager loading brought in every module",
                   NULL),
            xstrdup("Unless the program uses most of its kernels, set CUDA_MODULE_LOADING=LAZY."),
            true};
    return as_measured(finding,
                       xstrdup(finding->in_pass
                                   ? "Start the device " EARLY " (in CUDA, with cudaFree(0))."
                                   : "Every process pays this. Keep one process running, or start "
                                     "the device on a thread while the program reads its input."),
                       false);
}

static struct advice for_loads(struct analysis *analysis, const struct finding *finding) {
    int64_t id = finding->largest->kernel;
    const char *kernel = id == UNKNOWN ? "the module's kernel" : name_of_kernel(analysis, id);
    bool several = finding->kernel_count > 1;
    char *lead = several ? string_format("first launches of %zu kernels, led by %s",
                                         finding->kernel_count, kernel)
                         : concat("first launch of ", kernel, NULL);
    char *fix =
        several
            ? xstrdup("Run one pass " EARLY
                      ". Warming up with another kernel loads only that kernel and its module.")
            : concat("Launch ", kernel,
                     " once " EARLY
                     ". Another kernel of the same module would take only the module_load away.",
                     NULL);
    return (struct advice){with_parts(lead, finding, false), fix};
}

static char *cache_fix(struct analysis *analysis) {
    if (fact_is(analysis, "jit_cache", "disabled"))
        return xstrdup("unset CUDA_CACHE_DISABLE");
    if (fact_is(analysis, "jit_cache", "unwritable"))
        return xstrdup("set CUDA_CACHE_PATH to a folder that can be written");
    if (fact_is(analysis, "jit_cache", "too small"))
        return xstrdup("set CUDA_CACHE_MAXSIZE=4294967296");
    const char *path = analysis_fact(analysis, "jit_cache_path");
    return concat("keep the cache (CUDA_CACHE_PATH", path ? ", now " : "", path ? path : "",
                  ") between runs", NULL);
}

/* PTX that a library or GCC's OpenACC runtime makes, with no way to ask it for a cubin. */
static struct advice for_others_ptx(struct analysis *analysis, const struct finding *finding) {
    if (strcmp(finding->rule, "jit_compile") != 0)
        return as_measured(finding, xstrdup("Run one pass " EARLY "."), false);
    char *fix = cache_fix(analysis);
    return as_measured(finding, reconcat(fix, "This code comes only as PTX, so ", fix, ".", NULL),
                       true);
}

static struct advice for_jit(struct analysis *analysis, const struct finding *finding) {
    int64_t module = finding->largest->module;
    const char *needed = analysis_text(
        analysis,
        "SELECT substr(value, 4) FROM t_fact WHERE process = ? AND key GLOB 'architecture_*'",
        analysis->process);
    const char *image = analysis_text(analysis, "SELECT image FROM t_module WHERE id = ?", module);
    const char *path = analysis_text(analysis, "SELECT object FROM t_module WHERE id = ?", module);
    needed = needed ? needed : "XX";
    char *fix;
    if (fact_is(analysis, "CUDA_FORCE_PTX_JIT", "1"))
        fix = xstrdup("Unset CUDA_FORCE_PTX_JIT");
    else if (is_in(analysis, finding, "*/libgomp*") ||
             (!path && stack_facts_of(analysis, finding->largest->stack)->activity))
        return for_others_ptx(analysis, finding);
    else if (!image || strcmp(image, "fatbin") != 0)
        fix = string_format("Load a cubin for sm_%s in place of the PTX", needed);
    else if (path && strcmp(role_of_frame((struct place){.object = path}, NULL), "user") != 0)
        fix = string_format("Install a build of %s that has sm_%s code", finding->subject, needed);
    else
        fix = string_format("Build %s with -gencode arch=compute_%s,code=sm_%s", finding->subject,
                            needed, needed);
    if (strcmp(finding->rule, "jit_compile") == 0) {
        char *other = cache_fix(analysis);
        fix = reconcat(fix, fix, ", or ", other, NULL);
        free(other);
    }
    return as_measured(finding, reconcat(fix, fix, ".", NULL), true);
}

/* By the driver, for a program that asked it to, or by the device after a launch. */
static struct advice for_build(struct analysis *analysis, const struct finding *finding) {
    const char *platform = analysis_text(
        analysis, "SELECT value FROM t_fact WHERE process = ? AND key GLOB 'platform_*'",
        analysis->process);
    const char *cache =
        !platform                           ? NULL
        : starts_with(platform, "Portable") ? "POCL_CACHE_DIR (by default ~/.cache/pocl)"
        : starts_with(platform, "NVIDIA")   ? "CUDA_CACHE_PATH (by default ~/.nv/ComputeCache)"
                                            : NULL;
    const char *image = analysis_text(analysis, "SELECT image FROM t_module WHERE id = ?",
                                      finding->largest->module);
    char *keep = fact_is(analysis, "POCL_KERNEL_CACHE", "0")
                     ? xstrdup("unset POCL_KERNEL_CACHE")
                     : concat("keep ", cache ? cache : "the driver's cache", " between runs", NULL);
    if (finding->largest->is_inferred)
        return as_measured(finding,
                           reconcat(keep,
                                    "Launch the kernel once with this work size " EARLY ", or ",
                                    keep, ".", NULL),
                           true);
    if (image && strcmp(image, "binary") == 0)
        return as_measured(
            finding, reconcat(keep, "Build " EARLY ". If the cache was empty, ", keep, ".", NULL),
            false);
    return as_measured(finding,
                       reconcat(keep,
                                "Save CL_PROGRAM_BINARIES, and use clCreateProgramWithBinary. If "
                                "the cache was empty, it also helps to ",
                                keep, ".", NULL),
                       true);
}

static struct advice for_compile(struct analysis *analysis, const struct finding *finding) {
    static const struct {
        const char *compiler;
        const char *frame;
        const char *fix;
    } caches[] = {
        {"Triton", "*/triton/*", "Keep TRITON_CACHE_DIR (by default ~/.triton/cache) between runs"},
        {"XLA", "*/jax/*",
         "Set JAX_COMPILATION_CACHE_DIR and JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0"},
        {"Inductor", "*/torch/_inductor/*", "Keep TORCHINDUCTOR_CACHE_DIR between runs"},
        {"CuPy", "*/cupy*", "Keep CUPY_CACHE_DIR (by default ~/.cupy/kernel_cache) between runs"},
        {"Numba", "*/numba/*", "Pass cache=True to the jit decorator"},
    };
    if (finding->subject && (strcmp(finding->subject, SUBJECT_BUILD_COMPILER) == 0 ||
                             strcmp(finding->subject, SUBJECT_LATE_COMPILER) == 0))
        return for_build(analysis, finding);
    char *evidence = concat(finding->subject ? finding->subject : "a compiler",
                            " compiled code at run time; most: ", finding->largest->evidence, NULL);
    for (size_t i = 0; i < sizeof caches / sizeof *caches; i++)
        if ((finding->subject && strcmp(finding->subject, caches[i].compiler) == 0) ||
            is_in(analysis, finding, caches[i].frame))
            return (struct advice){
                evidence,
                concat(caches[i].fix,
                       finding->in_pass ? ", or call it once with each shape " EARLY : "", ".",
                       NULL),
                true};
    return (struct advice){evidence,
                           concat("Save the compiled code, and load that on later runs",
                                  finding->in_pass ? ", or compile " EARLY : "", ".", NULL),
                           true};
}

static struct advice for_library_load(struct analysis *analysis, const struct finding *finding) {
    (void)analysis;
    return (struct advice){
        with_parts(xstrdup("dlopen"), finding, true),
        concat("Load ", finding->largest->subject,
               " " EARLY ": link to it, open it, or make the call that needs it.", NULL)};
}

static struct advice for_library_init(struct analysis *analysis, const struct finding *finding) {
    (void)analysis;
    return (struct advice){
        with_parts(concat("first use of ", finding->subject, NULL), finding, false),
        concat("Call ", finding->subject,
               " once with each shape " EARLY ", and keep its handles and plans.", NULL)};
}

static struct advice for_local_memory(struct analysis *analysis, const struct finding *finding) {
    (void)analysis;
    return as_measured(finding,
                       string_format("Call cudaDeviceSetLimit(cudaLimitStackSize, %lld) " EARLY
                                     ". Only smaller local arrays give the memory back.",
                                     (long long)finding->largest->amount),
                       false);
}

static struct advice for_printf(struct analysis *analysis, const struct finding *finding) {
    return as_measured(finding,
                       concat("Take printf and malloc out of ",
                              name_of_kernel(analysis, finding->largest->kernel),
                              ", or launch it once " EARLY ".", NULL),
                       true);
}

static struct advice for_first_touch(struct analysis *analysis, const struct finding *finding) {
    (void)analysis;
    return as_measured(finding,
                       concat("Write to the ", figure_bytes(finding->largest->amount).text,
                              " host buffer of this copy " EARLY
                              ", or pin it, and then reuse it. Each new buffer pays again.",
                              NULL),
                       false);
}

static struct advice for_managed(struct analysis *analysis, const struct finding *finding) {
    return as_measured(finding,
                       concat("Move the data with cudaMemPrefetchAsync before ",
                              name_of_kernel(analysis, finding->largest->kernel), " first runs.",
                              NULL),
                       false);
}

static struct advice for_pool(struct analysis *analysis, const struct finding *finding) {
    const char *fix = is_in(analysis, finding, "*/libc10_cuda*")
                          ? "Run one pass with the largest shapes " EARLY
                            ", and don't call empty_cache()."
                      : strstr(finding->subject, "pool")
                          ? "Allocate and free that much " EARLY
                            ", and raise the pool's cudaMemPoolAttrReleaseThreshold."
                          : "Allocate it " EARLY ", and keep it.";
    return (struct advice){string_format("%zu %s of %s, %s in all, that later passes don't pay for",
                                         finding->cost_count,
                                         finding->cost_count == 1 ? "allocation" : "allocations",
                                         finding->subject, figure_bytes(finding->amount).text),
                           xstrdup(fix)};
}

static struct advice for_graph(struct analysis *analysis, const struct finding *finding) {
    (void)analysis;
    return (struct advice){with_parts(xstrdup("preparing graphs"), finding, true),
                           xstrdup("Instantiate the graph and replay it once " EARLY
                                   ". To change it, use cudaGraphExecUpdate.")};
}

static struct advice for_blocked(struct analysis *analysis, const struct finding *finding) {
    return as_measured(finding,
                       concat("Launch ", name_of_kernel(analysis, finding->largest->kernel),
                              " once, or call cudaFuncGetAttributes on it, before ",
                              finding->largest->subject, " starts.", NULL),
                       true);
}

static struct advice for_autotune(struct analysis *analysis, const struct finding *finding) {
    const char *fix =
        is_in(analysis, finding, "*/triton/*")
            ? "Set TRITON_CACHE_AUTOTUNING=1, or give the kernel one config."
        : is_in(analysis, finding, "*/libtorch_cuda*")
            ? "Set torch.backends.cudnn.benchmark = False, or run each shape once " EARLY "."
            : "Store the winning choice and reuse it, or tune " EARLY ".";
    if (!cost_is(finding->largest, "autotune"))
        return (struct advice){
            with_parts(xstrdup("building and timing candidates"), finding, false), xstrdup(fix)};
    return as_measured(finding, xstrdup(fix), true);
}

static struct advice for_host_work(struct analysis *analysis, const struct finding *finding) {
    const struct cost *largest = finding->largest;
    const struct stack_facts *facts = stack_facts_of(analysis, largest->stack);
    char *evidence = string_format(
        "%s samples in %s; most: %.*s", figure_count(finding->samples).text, finding->subject,
        (int)(strrchr(largest->evidence, ':') - largest->evidence), largest->evidence);
    if (strcmp(largest->scope, "machine") == 0)
        return (struct advice){evidence,
                               xstrdup("Put the files on a faster disk, or read them once "
                                       "beforehand, so that they are in the page cache."),
                               true};
    if (strstr(largest->evidence, "asleep in"))
        return (struct advice){
            evidence, xstrdup("Take the sleep out of the first pass, or run one pass " EARLY ".")};
    if (facts->activity)
        return (struct advice){
            evidence,
            xstrdup("Import those modules at the top of the program, or run one pass " EARLY ".")};
    if (facts->is_users && facts->function)
        return (struct advice){
            evidence, concat("Do the one-time work of ", facts->function, " " EARLY ".", NULL)};
    return (struct advice){evidence, xstrdup("Run one pass " EARLY ".")};
}

static struct advice for_late(struct analysis *analysis, const struct finding *finding) {
    const struct loop *loop = &analysis->loop;
    int64_t start_ns = finding->costs[0]->start_ns;
    size_t pass = finding->pass;
    for (size_t i = 0; !finding->pass && i < loop->count && loop->passes[i].end_ns <= start_ns; i++)
        pass = i + 1;
    char *lead =
        concat(figure_time(start_ns).text, " into the process, ", finding->pass ? "in" : "after",
               " pass ", figure_count((int64_t)pass).text, ", when the loop had been steady", NULL);
    return (struct advice){
        with_parts(lead, finding, false),
        xstrdup("Add this shape or code path to the warm-up, or pad inputs to shapes that it has. "
                "accspy check --no-cold-after catches the next one.")};
}

struct advice advice_for(struct analysis *analysis, const struct finding *finding) {
    static const struct {
        const char *rule;
        adviser *advise;
    } advisers[] = {
        {"driver_init", for_start_up},
        {"context_create", for_start_up},
        {"module_load", for_loads},
        {"function_load", for_loads},
        {"jit_compile", for_jit},
        {"jit_cache_load", for_jit},
        {"runtime_compile", for_compile},
        {"library_load", for_library_load},
        {"library_init", for_library_init},
        {"local_memory_resize", for_local_memory},
        {"printf_malloc_setup", for_printf},
        {"first_touch", for_first_touch},
        {"managed_faults", for_managed},
        {"memory_pool", for_pool},
        {"graph_setup", for_graph},
        {"blocked_by_kernel", for_blocked},
        {"autotune", for_autotune},
        {"host_work", for_host_work},
        {"late_cold_work", for_late},
    };
    for (size_t i = 0; i < sizeof advisers / sizeof *advisers; i++)
        if (strcmp(finding->rule, advisers[i].rule) == 0)
            return advisers[i].advise(analysis, finding);
    return as_measured(finding, xstrdup("Run one pass " EARLY "."), false);
}
