#include "collector/analysis/passes/device_ends.h"

#include "collector/base/memory.h"
#include "collector/store/timeline.sql.h"

#define UNSEEN_WAIT_NS (500 * US_NS)

/* From a pass's last call to the call that follows, unless that is in a fold. */
static struct span pause_after(const struct timeline *timeline, const struct pass *pass) {
    int64_t end_ns = pass->end < timeline->call_count ? timeline->calls[pass->end].start_ns
                                                      : timeline->cut_off_ns;
    bool is_whole = timeline_is_whole(timeline, (struct span){pass->span.end_ns, end_ns});
    return (struct span){pass->span.end_ns, is_whole ? end_ns : pass->span.end_ns};
}

/* Whether the driver was compiling one of its kernels after its last call. */
static bool is_held_back(const struct analysis *analysis, const struct pass *pass) {
    const struct ledger *ledger = &analysis->ledger;
    int64_t end_ns = pause_after(&analysis->timeline, pass).end_ns;
    for (size_t i = ledger_find(ledger, pass->span.start_ns);
         i < ledger->count && ledger->costs[i].start_ns < end_ns; i++)
        if (ledger->costs[i].tid == UNKNOWN && ledger->costs[i].cause == CAUSE_RUNTIME_COMPILE &&
            ledger->costs[i].end_ns > pass->span.end_ns && ledger->costs[i].end_ns < end_ns)
            return true;
    return false;
}

/* For each pass, when its work on the device ended, if that was in the pause after it, or else 0.
 * An array to free. */
static int64_t *find_device_ends(const struct analysis *analysis) {
    const struct timeline *timeline = &analysis->timeline;
    const struct loop *loop = &analysis->loop;
    const int64_t *first = timeline->first_row.ids;
    const int64_t *end = timeline->end_row.ids;
    int64_t *ends = xcalloc(loop->count, sizeof *ends);
    size_t at = 0;
    FOR_EACH_ROW(work,
                 sql_outlasting_work(analysis->catalog->db, first[EVENTS_LAUNCHES],
                                     end[EVENTS_LAUNCHES], first[EVENTS_COPIES], end[EVENTS_COPIES],
                                     loop->passes[loop->count - 1].span.end_ns, 0)) {
        while (at + 1 < loop->count && loop->passes[at + 1].span.start_ns <= work.start_ns)
            at++;
        if (work.start_ns >= loop->passes[at].span.start_ns &&
            work.start_ns < loop->passes[at].span.end_ns)
            ends[at] = max_ns(ends[at], work.end_ns);
    }
    for (size_t i = 0; i < loop->count; i++) {
        struct span pause = pause_after(timeline, &loop->passes[i]);
        ends[i] = ends[i] > pause.start_ns && ends[i] <= pause.end_ns ? ends[i] : 0;
    }
    return ends;
}

void passes_extend_to_device(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    size_t pausing = 0;
    bool may_wait = false;
    for (const struct pass *pass = loop->passes; pass < loop->passes + loop->count; pass++) {
        const struct call *last = &analysis->timeline.calls[pass->end - (pass->end > 0)];
        pausing += last->kind != IS_WAIT &&
                   span_ns(pause_after(&analysis->timeline, pass)) >= UNSEEN_WAIT_NS;
        may_wait |= is_held_back(analysis, pass);
    }
    if (!may_wait && pausing * 4 < loop->count * 3)
        return;
    int64_t *ends = find_device_ends(analysis);
    size_t waiting = 0;
    for (size_t i = 0; i < loop->count; i++)
        waiting += ends[i] && ends[i] - loop->passes[i].span.end_ns >= UNSEEN_WAIT_NS;
    for (size_t i = 0; i < loop->count; i++)
        if (ends[i] && (waiting * 4 >= loop->count * 3 || is_held_back(analysis, &loop->passes[i])))
            loop->passes[i].span.end_ns = ends[i];
    free(ends);
}
