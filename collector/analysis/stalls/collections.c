#include "collector/analysis/stalls/collections.h"

#include "collector/analysis/stalls/fix.h"
#include "collector/analysis/stalls/repeats.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/store/stalls.sql.h"

enum { PASSES_MAX = 200, FULL_COLLECTION = 2 };

struct collecting {
    int64_t ns;
    int64_t stack; /* of the longest sample that has one */
};

/* On the thread of the pass's first call, which a collection on any other holds up too. */
static struct collecting measure(struct analysis *analysis, const struct pass *pass) {
    const struct samples_by_thread *samples = &analysis->timeline.samples;
    struct span turn = {pass[-1].span.end_ns, pass->span.end_ns};
    struct collecting collecting = {0, UNKNOWN};
    int64_t longest_ns = 0;
    for (const struct sample *sample =
             sample_from(samples, analysis->timeline.calls[pass->first].tid, turn.start_ns);
         sample && sample->start_ns < turn.end_ns; sample = sample_step(samples, sample, 1)) {
        int64_t ns = min_ns(sample->end_ns, turn.end_ns) - max_ns(sample->start_ns, turn.start_ns);
        if (sample->collecting != FULL_COLLECTION)
            continue;
        collecting.ns += ns;
        if (ns > longest_ns && sample->stack != UNKNOWN) {
            longest_ns = ns;
            collecting.stack = sample->stack;
        }
    }
    return collecting;
}

/* The earliest passes are the likeliest to have samples. */
bool collections_judge(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    int64_t times[PASSES_MAX];
    size_t count = 0;
    int64_t total_ns = 0;
    struct collecting last = {0};
    for (size_t i = 1; loop->is_main && i < loop->count && count < PASSES_MAX; i++) {
        const struct pass *pass = &loop->passes[i];
        if (!pass_follows(pass) || pass->first == pass->end)
            continue;
        struct collecting each = measure(analysis, pass);
        last = each.ns ? each : last;
        total_ns += times[count++] = each.ns;
    }
    int64_t usual_ns = quantile_of(times, count, 0.5);
    int64_t turn_ns = loop_turn_ns(loop);
    if (count < FEWEST_REPEATS || !times[count / 4] || !is_real_part(usual_ns, turn_ns))
        return false;
    char *evidence =
        string_format("each pass collects all of Python's garbage: %s of its %s",
                      figure_time(min_ns(usual_ns, turn_ns)).text, figure_time(turn_ns).text);
    sql_stalls_add_finding(analysis->catalog->db, analysis->catalog->process, causes[CAUSE_GC].name,
                           total_ns + usual_ns * (loop->total - 1 - (int64_t)count), evidence,
                           fix_for_repeats(analysis, &(struct cost){.cause = CAUSE_GC}, true),
                           last.stack, loop_steady_pass(loop)->number, NULL);
    free(evidence);
    return true;
}
