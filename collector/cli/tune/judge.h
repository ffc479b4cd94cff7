/* Whether runs with a fix started sooner than those without, by the intervals that `compare` uses.
 */
#pragma once

#include "collector/cli/plan/plan.h"

/* Of one run. */
struct times {
    int64_t start_ns;
    int64_t importing_ns; /* this and the next are portions of that */
    int64_t compiling_ns;
    int64_t steady_ns; /* or UNKNOWN */
    int64_t loop;      /* the number by which a run that isn't watched can find that, or 0 */
};

struct series {
    struct times *runs;
    size_t count;
};

struct timing series_medians(struct series series);

/* The loop that all these runs timed, or 0. */
int64_t series_shared_loop(struct series one, struct series other);

struct judgement {
    int64_t saved_ns;
    enum portion measured_on;
    bool does_harm;       /* to the start or to the steady pass */
    bool only_slows_pass; /* and would be a gain otherwise */
    char *lack;           /* why it is no gain, to free, or NULL if it is one */
};

/* A start varies by more than many a fix saves. So where the whole can't tell, a gain in `reach`,
 * the portions that the fix can shorten, counts too, unless the rest became slower. */
struct judgement judge(struct series without, struct series with, enum portion reach);

/* The smallest saving that is worth a fix. */
int64_t judge_least_gain_ns(int64_t start_ns);
