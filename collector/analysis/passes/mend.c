#include "collector/analysis/passes/mend.h"

#include "collector/base/memory.h"

/* The signatures of the passes that have no cold work. */
static struct keymap find_usual(struct analysis *analysis) {
    const struct loop *loop = &analysis->loop;
    struct keymap usual = KEYMAP_OF(bool);
    for (const struct pass *pass = loop->passes; pass < loop->passes + loop->count; pass++) {
        uint64_t signature = pass_signature(&analysis->timeline, pass);
        if (!ledger_has_cost(&analysis->ledger, pass->span))
            keymap_get(&usual, &signature, sizeof signature, NULL);
    }
    return usual;
}

/* The call after those that make up a usual pass, if all the rest is tuning, or has no launch and
 * no wait. Otherwise the pass's end. */
static size_t find_own_end(const struct timeline *timeline, const struct pass *pass,
                           struct keymap *usual) {
    size_t end = pass->end;
    uint64_t signature = 0;
    bool tunes = false;
    bool works = false;
    for (size_t i = pass->first; i < pass->end; i++) {
        const struct call *call = &timeline->calls[i];
        tunes |= call->is_trial;
        if (!call_is_work(call))
            continue;
        works |= call->kind == IS_LAUNCH || call->waits;
        signature += call_signature(call);
        if (keymap_find(usual, &signature, sizeof signature)) {
            end = i + 1;
            tunes = works = false;
        }
    }
    return tunes || !works ? end : pass->end;
}

void passes_mend(struct analysis *analysis) {
    struct loop *loop = &analysis->loop;
    const struct call *calls = analysis->timeline.calls;
    struct keymap usual = find_usual(analysis);
    for (struct pass *pass = loop->passes; pass + 1 < loop->passes + loop->count; pass++) {
        if (!pass_follows(&pass[1]) || !ledger_has_cost(&analysis->ledger, pass->span))
            continue;
        size_t end = find_own_end(&analysis->timeline, pass, &usual);
        if (end == pass->end ||
            !ledger_has_cost(&analysis->ledger,
                             (struct span){calls[end - 1].end_ns, pass->span.end_ns}))
            continue;
        pass->end = pass[1].first = end;
        pass[1].span.start_ns = calls[end].start_ns;
        pass->span.end_ns = min_ns(calls[end - 1].end_ns, calls[end].start_ns);
    }
    keymap_clear(&usual, NULL);
}
