#include "collector/analysis/passes/copy_loop.h"

#include "collector/base/memory.h"

enum { FEWEST_PASSES = 3 };

/* Passes in a row that are alike. */
struct run {
    struct loop loop;
    uint64_t signature;
    int64_t copies;
};

static void end_run(struct run *run, struct run *longest) {
    struct run *shorter = run->copies > longest->copies ? longest : run;
    free(shorter->loop.passes);
    *longest = shorter == longest ? *run : *longest;
    *run = (struct run){0};
}

static struct run longest_run(const struct timeline *timeline, size_t from, uint32_t wait) {
    struct run longest = {0};
    struct run run = {0};
    struct run pass = {0};
    size_t first = from;
    for (size_t i = from; i < timeline->call_count; i++) {
        const struct call *call = &timeline->calls[i];
        if (call->kind == IS_COPY) {
            first = pass.copies++ ? first : i;
            pass.signature += call_signature(call);
        }
        if (call->key != wait || !pass.copies)
            continue;
        if (pass.signature != run.signature)
            end_run(&run, &longest);
        *ARRAY_APPEND(run.loop.passes, run.loop.count) = (struct pass){
            {timeline->calls[first].start_ns, call->end_ns}, ++run.loop.total, 0, first, i + 1, i};
        run.signature = pass.signature;
        run.copies += pass.copies;
        pass = (struct run){0};
    }
    end_run(&run, &longest);
    return longest;
}

struct loop loop_from_copies(const struct timeline *timeline) {
    size_t from = timeline->call_count;
    int64_t copies = 0;
    while (from > 0 && timeline->calls[from - 1].kind != IS_LAUNCH)
        copies += timeline->calls[--from].kind == IS_COPY;
    struct loop best = {0};
    if (timeline_is_cut_off(timeline) ||
        timeline_folds_before(timeline, from) < timeline->fold_count)
        return best;
    for (uint32_t key = 0; copies && key < timeline->key_count; key++) {
        if (timeline->keys[key].kind != IS_WAIT)
            continue;
        struct run run = longest_run(timeline, from, key);
        bool is_outermost = run.loop.count >= FEWEST_PASSES && run.copies * 5 >= copies * 4 &&
                            (!best.count || run.loop.count < best.count);
        free(is_outermost ? best.passes : run.loop.passes);
        best = is_outermost ? run.loop : best;
    }
    best.is_main = best.count > 0;
    return best;
}
