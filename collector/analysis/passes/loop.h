/* The main loop and its passes. */
#pragma once

#include "collector/analysis/timeline/timeline.h"
#include "common/hash.h"

/* A finer loop is taken in place of the one around it, if it has this many times the passes. A pass
 * that launches this many different kernels is real work, even if it never waits. */
enum { MUCH_FINER = 20, RICH_KERNELS = 5 };

struct pass {
    struct span span;
    int64_t number; /* from 1 */
    int64_t overhead_ns;
    size_t first; /* its calls */
    size_t end;
    size_t next_anchor; /* the call that showed where it ends, unless it is a range */
    bool lacks_anchor;  /* so the view `iterations` would not find it */
};

/* How the view `iterations` finds the passes that are not stored. */
struct anchor {
    const struct call *call; /* NULL if all are stored */
    int64_t stride;
    /* The calls of a pass before its anchor. If that is a wait, the pass ends with it instead, and
     * this is minus the fewest calls that any pass has from there on. */
    int64_t lead;
    size_t work_lead; /* the calls before the anchor that are work */
    int64_t calls_in_pass;
    int64_t stored; /* the passes before those */
};

struct loop {
    struct pass *passes; /* those whose calls are in the timeline, pass 1 among them */
    size_t count;
    int64_t total;          /* with those in folds */
    bool has_more;          /* even that is a lower bound */
    const char *range_name; /* NULL if it was found from the launches */
    struct anchor anchor;
    int64_t launches;

    bool is_main;          /* it has most of the launches */
    bool first_is_warm_up; /* pass 1 is a call of its own, from another line */
    size_t reference;      /* the index of a typical steady pass */
    int64_t steady_ns;     /* what that takes */
    int64_t slowest_usual_ns;
    int64_t between_ns;      /* from the end of a steady pass to the start of the next */
    int64_t steady_from;     /* a pass, or 0 if it never settles */
    int64_t steady_after_ns; /* when that one ended */
};

static inline int64_t pass_net_ns(const struct pass *pass) {
    return span_ns(pass->span) - pass->overhead_ns;
}

/* For any but the first of loop.passes: whether the one before it there is the one before it. */
static inline bool pass_follows(const struct pass *pass) {
    return pass->number == pass[-1].number + 1;
}

static inline uint64_t call_signature(const struct call *call) {
    return hash_number(hash_number(call->key) + (uint64_t)call->size);
}

/* Equal for passes that are alike. The order of the calls doesn't count, as that of two threads
 * varies. */
static inline uint64_t pass_signature(const struct timeline *timeline, const struct pass *pass) {
    uint64_t signature = 0;
    for (size_t i = pass->first; i < pass->end; i++)
        signature += call_is_work(&timeline->calls[i]) ? call_signature(&timeline->calls[i]) : 0;
    return signature;
}

static inline const struct pass *loop_steady_pass(const struct loop *loop) {
    return &loop->passes[loop->reference];
}

/* A steady pass, with the time before the next. */
static inline int64_t loop_turn_ns(const struct loop *loop) {
    return loop->steady_ns + max_ns(loop->between_ns, 0);
}
