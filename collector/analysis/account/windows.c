#include "collector/analysis/account/windows.h"

#include "collector/analysis/account/slow_pass.h"
#include "collector/analysis/rules/rules.h"
#include "collector/base/debug.h"
#include "collector/base/memory.h"

enum { PASSES_EXAMINED_MAX = 200, REAL_SHARE = 10 };

struct call_times {
    int64_t allocating_ns;
    int64_t waiting_ns;
};

static struct call_times times_of(const struct timeline *timeline, const struct pass *pass) {
    struct call_times times = {0};
    for (size_t i = pass->first; i < pass->end; i++) {
        const struct call *call = &timeline->calls[i];
        times.allocating_ns += call->kind == IS_ALLOCATION ? call->end_ns - call->start_ns : 0;
        times.waiting_ns += call->waits ? call->end_ns - call->start_ns : 0;
    }
    return times;
}

/* Whether most of its excess went on waiting: for a processor, or for the device to do no more than
 * a steady pass asks of it. */
static bool was_crowded_out(const struct analysis *analysis, const struct pass *pass) {
    const struct timeline *timeline = &analysis->timeline;
    const struct pass *steady = loop_steady_pass(&analysis->loop);
    int64_t ns = timeline_queued_ns(timeline, pass->first, pass->span);
    if (pass_signature(timeline, pass) == pass_signature(timeline, steady))
        ns =
            max_ns(ns, times_of(timeline, pass).waiting_ns - times_of(timeline, steady).waiting_ns);
    return ns * 2 > pass_net_ns(pass) - analysis->loop.steady_ns;
}

/* The slow passes before the loop settles. Later, a slow pass may just have been unlucky, unless
 * measured costs or allocations that a steady pass lacks are a real part of its excess. */
static size_t choose_passes(struct analysis *analysis, bool always_allocates,
                            const struct pass *chosen[PASSES_EXAMINED_MAX]) {
    const struct loop *loop = &analysis->loop;
    size_t count = 0;
    bool settled = false;
    for (size_t i = 0; i < loop->count && count < PASSES_EXAMINED_MAX; i++) {
        const struct pass *pass = &loop->passes[i];
        bool is_slow = pass_net_ns(pass) > loop->slowest_usual_ns;
        int64_t paid_ns =
            ledger_wall_ns(&analysis->ledger, pass->span) +
            (is_slow && !always_allocates ? times_of(&analysis->timeline, pass).allocating_ns : 0);
        if (i && is_slow && !paid_ns)
            is_slow = !was_crowded_out(analysis, pass);
        settled |= !is_slow && !paid_ns;
        bool is_cold = !settled || (paid_ns >= SMALLEST_CALL_NS &&
                                    paid_ns * REAL_SHARE >= pass_net_ns(pass) - loop->steady_ns);
        if (i != loop->reference && pass->span.end_ns <= analysis->timeline.cut_off_ns && is_slow &&
            is_cold)
            chosen[count++] = pass;
    }
    return count && timeline_is_whole(&analysis->timeline, loop_steady_pass(loop)->span) ? count
                                                                                         : 0;
}

/* Host code may also run between the first two passes. */
static void account_after_first(struct account *account) {
    const struct loop *loop = &account->analysis->loop;
    if (loop->count <= 3 || !pass_follows(&loop->passes[1]))
        return;
    int64_t usual_ns = 0;
    for (size_t i = loop->count / 2 + 1;
         i < loop->count && i <= loop->count / 2 + PASSES_EXAMINED_MAX; i++)
        if (pass_follows(&loop->passes[i]))
            usual_ns =
                max_ns(usual_ns, loop->passes[i].span.start_ns - loop->passes[i - 1].span.end_ns);
    struct span between = {loop->passes[0].span.end_ns, loop->passes[1].span.start_ns};
    if (span_ns(between) > usual_ns * 2 + MS_NS)
        account_window(account, between, COUNT_NEW_CODE, usual_ns);
}

/* With no main loop, the cold start lasts until the last thing that is known to be cold. */
static int64_t set_up_end_ns(const struct analysis *analysis) {
    if (analysis->loop.count)
        return analysis->loop.passes[0].span.start_ns;
    int64_t end_ns = 0;
    for (size_t i = 0; i < analysis->ledger.count; i++)
        end_ns = max_ns(end_ns, analysis->ledger.costs[i].end_ns);
    return min_ns(end_ns, analysis->timeline.cut_off_ns);
}

/* Host code just before a cold first pass may well be its beginning. Further back, or with no loop,
 * nothing says that it is cold, and nor is memory that was soon freed. */
static void account_set_up(struct account *account, int64_t end_ns, bool leads_into_cold_pass) {
    struct analysis *analysis = account->analysis;
    int64_t start_ns = analysis->timeline.first_call_ns;
    int64_t lead_in_ns = leads_into_cold_pass ? start_ns : end_ns;
    bool is_kept = analysis->loop.is_main;
    for (size_t i = timeline_find(&analysis->timeline, end_ns); i-- > 0;) {
        const struct call *call = &analysis->timeline.calls[i];
        is_kept &= call->kind != IS_RELEASE;
        if (call_is_work(call))
            lead_in_ns = max_ns(lead_in_ns, min_ns(call->end_ns, end_ns));
        if (call->kind == IS_ALLOCATION ? is_kept : analysis->loop.is_main)
            rule_extra_call(analysis, call, false);
    }
    if (start_ns == UNKNOWN)
        return;
    account_window(account, (struct span){start_ns, lead_in_ns}, COUNT_SET_UP, 0);
    account_window(account, (struct span){lead_in_ns, end_ns}, COUNT_NEW_CODE, 0);
}

/* A compiler that runs after the last launch is shutting down. */
static void account_compiling(struct account *account) {
    struct analysis *analysis = account->analysis;
    const struct timeline *timeline = &analysis->timeline;
    int64_t last_launch_ns = timeline_is_cut_off(timeline) ? INT64_MAX : 0;
    for (size_t i = timeline->call_count; i-- > 0 && !last_launch_ns;)
        if (timeline->calls[i].kind == IS_LAUNCH)
            last_launch_ns = timeline->calls[i].start_ns;
    struct spans compiling = {0};
    for (size_t i = 0; i < timeline->samples.count; i++) {
        const struct sample *sample = &timeline->samples.items[i];
        if (sample->start_ns < last_launch_ns &&
            (sample->state == FOUND_COMPILER ||
             work_on_stack(analysis, sample->stack).cause == CAUSE_RUNTIME_COMPILE))
            spans_add(&compiling, sample->start_ns, sample->end_ns);
    }
    if (!compiling.count)
        return;
    ledger_close_entries(&analysis->ledger);
    account_mark_busy(account, false);
    spans_join(&compiling);
    for (size_t i = 0; i < compiling.count; i++)
        account_window(account, compiling.items[i], COUNT_COMPILING, 0);
    spans_free(&compiling);
}

void windows_account(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    bool always_allocates =
        loop->count && times_of(&analysis->timeline, loop_steady_pass(loop)).allocating_ns > 0;
    bool starts_cold = loop->is_main && !loop->range_name &&
                       ledger_wall_ns(&analysis->ledger, loop->passes[0].span) > 0;
    int64_t set_up_ns = set_up_end_ns(analysis);
    const struct pass *chosen[PASSES_EXAMINED_MAX];
    size_t count = choose_passes(analysis, always_allocates, chosen);
    debug_log("account", "passes that are slow and cold: %zu", count);
    struct account account = account_open(analysis);

    const struct call **pairs[PASSES_EXAMINED_MAX];
    for (size_t i = 0; i < count; i++)
        pairs[i] = slow_pass_pair(analysis, chosen[i]);
    rule_autotune(analysis);
    account_mark_busy(&account, true);
    for (size_t i = 0; i < count; i++) {
        slow_pass_account(&account, chosen[i], pairs[i]);
        free(pairs[i]);
    }
    if (starts_cold && !loop->first_is_warm_up)
        account_after_first(&account);
    account_set_up(&account, set_up_ns, starts_cold);
    if (loop->count && !always_allocates)
        rule_folded_allocations(analysis);
    account_compiling(&account);
    account_close(&account);
}
