/* Cold work that never ends: plans or code that nearly every pass makes again. It slows them all
 * alike, and so is neither a stall nor paid once. */
#pragma once

#include "collector/analysis/analysis.h"

enum { FEWEST_REPEATS = 3, FAR_MORE = 3 };

static inline bool is_real_part(int64_t ns, int64_t pass_ns) {
    return ns >= 100 * US_NS && ns * 10 >= pass_ns;
}

enum repeated { REPEATED_PLANS, REPEATED_CODE, REPEATED_END };

struct repeats {
    struct repeat {
        int64_t ns; /* in the median pass, or 0 if there is no such work */
        int64_t pass_ns;
        bool is_same_work; /* otherwise each pass has a new shape */
        struct cost largest;
        struct spans seen;  /* that work, after the first pass */
        struct spans taken; /* the later passes, but for those which had far more of it */
    } of[REPEATED_END];
    struct keymap launchers; /* a thread that launches nothing may compile in the background */
};

/* Needs the passes. */
struct repeats repeats_find(struct analysis *analysis);

/* Takes their costs out of the ledger, as far as it has them by now. */
void repeats_take(struct analysis *analysis, struct repeats *repeats);

/* Stores them with a finding each, and frees them. */
void repeats_store(struct analysis *analysis, struct repeats *repeats);
