#include "collector/analysis/host_calls.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/samples.h"
#include "collector/base/memory.h"

#define SHORTEST_LOAD_NS (100 * US_NS)
#define LOOK_GAP_NS (25 * MS_NS)

/* The samples say how long the thread stayed in dlopen, to within one look. A dlsym within that
 * margin says it better. With no samples, only a dlsym says anything. Returns UNKNOWN or the end.
 */
static int64_t find_load_end(struct analysis *analysis, struct cost *load, int64_t seen_over_ns,
                             bool at_lookup, const char **method) {
    int64_t last_in_ns = load->start_ns;
    int64_t first_out_ns = INT64_MAX;
    load->samples = 0;
    for (const struct look *look = looks_from(analysis, load->tid, load->start_ns);
         look && look->loading != UNKNOWN && look->start_ns < seen_over_ns;
         look = looks_step(analysis, look, 1)) {
        if (!look->loading) {
            int64_t each_ns = (look->end_ns - look->start_ns) / max_ns(look->samples, 1);
            first_out_ns = min_ns(first_out_ns, max_ns(look->start_ns, load->start_ns) +
                                                    min_ns(each_ns, LOOK_GAP_NS) + 2 * MS_NS);
            if (load->samples)
                break;
            continue; /* the sampler takes a moment to be sure */
        }
        first_out_ns = INT64_MAX;
        last_in_ns = min_ns(look->end_ns, seen_over_ns);
        load->samples += max_ns(look->samples, 1);
    }
    *method = "the dlsym that followed";
    if (at_lookup && seen_over_ns <= first_out_ns)
        return seen_over_ns;
    *method = "the last sample inside it";
    return load->samples ? last_in_ns : UNKNOWN;
}

static struct spans *of_thread(struct keymap *taken, int64_t tid) {
    return keymap_get(taken, &tid, sizeof tid, NULL);
}

static void release_spans(void *spans) {
    spans_free(spans);
}

static void add_parts(struct analysis *analysis, struct keymap *taken, struct cost call,
                      char *evidence) {
    struct span rest = {call.start_ns, call.end_ns};
    for (struct span part; spans_next_gap(of_thread(taken, call.tid), &rest, &part);) {
        call.start_ns = part.start_ns;
        call.end_ns = part.end_ns;
        call.duration_ns = part.end_ns - part.start_ns;
        costs_add(analysis, call, "%s", evidence);
    }
    free(evidence);
}

static void explain_kind(struct analysis *analysis, struct keymap *taken, const char *kind) {
    sqlite3_stmt *row =
        db_query(analysis->db,
                 "SELECT tid, start_ns, start_ns + duration_ns, ends_at_lookup, stack, kind = "
                 "'compile', name"
                 " FROM t_host_call WHERE process = ? AND name NOT NULL AND kind = :kind",
                 INTS(analysis->process), TEXTS(kind));
    while (db_next(analysis->db, row)) {
        const char *name = db_text(row, 6);
        int64_t end_ns = db_int(row, 2);
        struct cost call =
            cost_of("runtime_compile", "kernel", db_int(row, 0), db_int(row, 1), db_int(row, 1));
        call.stack = db_int(row, 4);
        if (db_int(row, 5)) {
            call.subject = starts_with(name, "nvrtc") ? "NVRTC" : "nvJitLink";
            call.end_ns = end_ns == UNKNOWN ? call.start_ns : end_ns;
            add_parts(analysis, taken, call, concat(name, " compiled device code", NULL));
            continue;
        }
        const char *method;
        call.cause = "library_load";
        call.scope = "process";
        call.subject = analysis_keep(analysis, lbasename(name));
        call.is_inferred = true;
        call.end_ns = find_load_end(analysis, &call, end_ns == UNKNOWN ? INT64_MAX : end_ns,
                                    db_int(row, 3) != 0, &method);
        call.samples = id_or_unknown(call.samples);
        if (call.end_ns >= call.start_ns + SHORTEST_LOAD_NS)
            add_parts(analysis, taken, call, concat("dlopen of ", name, ", up to ", method, NULL));
    }
}

/* Compiles go first, so that one inside a load keeps its own cause. */
void host_calls_explain(struct analysis *analysis) {
    struct keymap taken = KEYMAP_OF(struct spans);
    sqlite3_stmt *row =
        db_query(analysis->db,
                 "SELECT tid, start_ns, start_ns + duration_ns FROM t_overhead WHERE process = ?",
                 INTS(analysis->process), NULL);
    while (db_next(analysis->db, row))
        spans_add(of_thread(&taken, db_int(row, 0)), db_int(row, 1), db_int(row, 2));
    size_t noted = 0;
    for (const char *const *kind = TEXTS("compile", "load", NULL); *kind; kind++) {
        for (; noted < analysis->cost_count; noted++)
            spans_add(of_thread(&taken, analysis->costs[noted].tid),
                      analysis->costs[noted].start_ns, analysis->costs[noted].end_ns);
        explain_kind(analysis, &taken, *kind);
    }
    keymap_clear(&taken, release_spans);
}
