#include "collector/analysis/passes/main_loop.h"

#include "collector/analysis/passes/copy_loop.h"
#include "collector/analysis/passes/cuts.h"
#include "collector/analysis/passes/ranges.h"
#include "collector/base/debug.h"
#include "collector/base/memory.h"

enum { FILL_LAUNCHES_MIN = 1000, FILL_LAUNCHES_A_WAIT = 100, FILLS_MAX = 8, PASSES_AFTER_FILL = 5 };
enum { LATER_PASSES_MIN = 8 };

struct typical {
    size_t kernels; /* different ones */
    int64_t launches;
    bool waits;
};

static struct typical typical_pass(const struct timeline *timeline, const struct loop *loop) {
    struct typical typical = {0};
    bool *seen = xcalloc(timeline->key_count, sizeof *seen);
    const struct pass *pass = &loop->passes[loop->count / 2];
    for (const struct call *call = &timeline->calls[pass->first];
         call < &timeline->calls[pass->end]; call++) {
        typical.waits |= call->waits;
        typical.launches += call->kind == IS_LAUNCH;
        typical.kernels += call->kind == IS_LAUNCH && !seen[call->key];
        seen[call->key] = true;
    }
    free(seen);
    return typical;
}

static bool does_real_work(const struct timeline *timeline, const struct loop *loop) {
    struct typical typical = loop->count ? typical_pass(timeline, loop) : (struct typical){0};
    return typical.waits || typical.kernels >= RICH_KERNELS;
}

/* Whether the program had been launching and waiting, again and again, before this loop. */
static bool follows_another_loop(const struct timeline *timeline, const struct loop *loop,
                                 size_t from) {
    size_t cycles = 0;
    bool launched = false;
    for (size_t i = from; i < loop->passes[0].first; i++) {
        const struct call *call = &timeline->calls[i];
        cycles += launched && call->waits;
        launched = !call->is_trial && (call->kind == IS_LAUNCH || (launched && !call->waits));
    }
    return cycles >= MUCH_FINER;
}

/* Ranges go first, unless they hold few of the launches. */
static struct loop find_from(struct catalog *catalog, const struct timeline *timeline,
                             size_t from) {
    struct loop loop = loop_from_ranges(catalog, timeline, from);
    if (loop.launches * 10 < timeline_launches(timeline, from, false)) {
        free(loop.passes);
        loop = loop_from_launches(catalog, timeline, from);
    }
    if (loop.count < 2) {
        free(loop.passes);
        return (struct loop){0};
    }
    loop.is_main =
        loop.range_name || (loop.launches * 2 > timeline_launches(timeline, from, true) &&
                            !follows_another_loop(timeline, &loop, from));
    return loop;
}

/* A few kernels that are queued a great many times, and hardly waited for, may only be filling
 * memory for what follows. */
static bool may_be_fill(const struct timeline *timeline, const struct loop *loop) {
    if (!loop->count || loop->range_name || loop->launches < FILL_LAUNCHES_MIN)
        return false;
    struct typical typical = typical_pass(timeline, loop);
    return typical.kernels < RICH_KERNELS &&
           (!typical.waits || typical.launches >= FILL_LAUNCHES_A_WAIT);
}

/* A fill that waits now and then may be a solver's loop. It gives way only to a longer one that
 * would otherwise go unseen. */
static bool outranks(const struct timeline *timeline, const struct loop *later,
                     const struct loop *fill) {
    if (!later->count || may_be_fill(timeline, later))
        return false;
    if (later->range_name)
        return true;
    if (!does_real_work(timeline, later))
        return false;
    if (typical_pass(timeline, fill).waits)
        return later->total >= MUCH_FINER && later->launches * 10 < fill->launches;
    return later->total >= PASSES_AFTER_FILL;
}

static struct loop find_after_fills(struct catalog *catalog, const struct timeline *timeline) {
    struct loop first = find_from(catalog, timeline, 0);
    struct loop last = first;
    for (int fills = 0; fills < FILLS_MAX && may_be_fill(timeline, &last); fills++) {
        /* What looks like a fill's last launch may be the loop's first, if both use one kernel. */
        const struct pass *end = &last.passes[last.count - 1];
        struct loop later = find_from(catalog, timeline,
                                      typical_pass(timeline, &last).waits ? end->end : end->first);
        if (fills)
            free(last.passes);
        last = later;
        if (outranks(timeline, &later, &first)) {
            debug_log("passes", "a run of %lld launches is taken for set-up",
                      (long long)first.launches);
            free(first.passes);
            return later;
        }
    }
    if (last.passes != first.passes)
        free(last.passes);
    return first;
}

/* A few kernels that are never waited for may only have made room for the copies. */
struct loop main_loop_find(struct catalog *catalog, const struct timeline *timeline) {
    struct loop loop = find_after_fills(catalog, timeline);
    if (loop.range_name || does_real_work(timeline, &loop) || loop.launches >= FILL_LAUNCHES_MIN)
        return loop;
    struct loop copies = loop_from_copies(timeline);
    bool are_results = loop.count && copies.count && timeline->calls[copies.passes[0].first].waits;
    bool is_taken = copies.count && !are_results;
    free(is_taken ? loop.passes : copies.passes);
    return is_taken ? copies : loop;
}

struct loop later_loop_find(struct catalog *catalog, const struct timeline *timeline, size_t from) {
    struct loop loop = find_from(catalog, timeline, from);
    if (loop.total >= LATER_PASSES_MIN && does_real_work(timeline, &loop))
        return loop;
    free(loop.passes);
    return (struct loop){0};
}
