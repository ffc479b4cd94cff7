/* How one side's times stand to the other's, with a 95% interval. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How much runs of one program differ, which one run can't show: a standard deviation of this share
 * of a time, plus this much. */
struct allowance {
    double share;
    double ns;
};

/* One side's runs, summed up. Start with zeros. */
struct runs {
    size_t count;
    double logs;
    double squared_logs;
    double variance; /* that the runs' own launches and the allowance give their logarithms */
    bool is_unsure;  /* a run had too few launches to give any */
};

/* `reach_ns` is half the interval of `ns`, or negative if there is none. */
void runs_add(struct runs *runs, double ns, double reach_ns, struct allowance allowance);

struct ratio {
    double value; /* each is 0 if it is unknown */
    double low;
    double high;
    const char *verdict;
};

struct ratio ratio_of(const struct runs *before, const struct runs *after);
