#include "collector/cli/tune/judge.h"

#include "collector/analysis/compare/ratio.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

#include <math.h>

enum { LEAST_GAIN_NS = 20000000, LEAST_SHARE = 100 };

/* Runs that alternate show their own noise. These only keep a few that agree by chance from passing
 * for certain. A pass has the allowance that `compare` gives it. */
static const struct allowance in_start = {0.01, 2e6};
static const struct allowance in_pass = {0.05, 2000};

/* A figure is the sum of some portions, or this. */
enum { STEADY_PASS = -1 };

static int64_t figure_of(struct times times, int figure) {
    if (figure == STEADY_PASS)
        return times.steady_ns;
    int64_t other_ns = times.start_ns - times.importing_ns - times.compiling_ns;
    return (figure & PORTION_IMPORTS ? times.importing_ns : 0) +
           (figure & PORTION_COMPILING ? times.compiling_ns : 0) +
           (figure & PORTION_OTHER ? other_ns : 0);
}

static int by_size(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Of the runs that have the figure. */
static int64_t median_of(struct series series, int figure) {
    int64_t *values = xcalloc(series.count + 1, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < series.count; i++)
        if (figure_of(series.runs[i], figure) != UNKNOWN)
            values[count++] = figure_of(series.runs[i], figure);
    qsort(values, count, sizeof *values, by_size);
    int64_t median = count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : UNKNOWN;
    free(values);
    return median;
}

struct timing series_medians(struct series series) {
    return (struct timing){median_of(series, PORTION_ALL), median_of(series, STEADY_PASS)};
}

int64_t series_shared_loop(struct series one, struct series other) {
    int64_t loop = one.count && one.count == other.count ? one.runs[0].loop : 0;
    for (size_t i = 0; loop && i < one.count; i++)
        if (one.runs[i].loop != loop || other.runs[i].loop != loop)
            loop = 0;
    return loop;
}

struct change {
    int64_t saved_ns;
    bool is_faster;
    bool is_slower;
    bool is_same;
};

/* One very slow run widens an interval until it shows nothing. But with four runs each, chance puts
 * all of one side before all of the other only once in 70 times. */
static bool always_beats(struct series with, struct series without, int figure) {
    bool beats = figure != STEADY_PASS && with.count >= 4 && without.count >= 4;
    for (size_t i = 0; i < with.count; i++)
        for (size_t j = 0; j < without.count; j++)
            beats &= figure_of(with.runs[i], figure) < figure_of(without.runs[j], figure);
    return beats;
}

/* A portion that is next to nothing is no surer than a look, and varies by as much as it is. */
static struct change find_change(const struct series sides[2], int figure) {
    struct runs runs[2] = {0};
    double least_ns = figure == STEADY_PASS ? 0 : 5 * in_start.ns;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < sides[side].count; i++) {
            int64_t ns = figure_of(sides[side].runs[i], figure);
            if (ns != UNKNOWN)
                runs_add(&runs[side], (struct estimate){fmax((double)ns, least_ns)},
                         figure == STEADY_PASS ? in_pass : in_start);
        }
    if (runs[0].count < 2 || runs[1].count < 2)
        return (struct change){0};
    const char *verdict = ratio_of(&runs[0], &runs[1]).verdict;
    return (struct change){median_of(sides[0], figure) - median_of(sides[1], figure),
                           strcmp(verdict, "faster") == 0 ||
                               always_beats(sides[1], sides[0], figure),
                           strcmp(verdict, "slower") == 0, strcmp(verdict, "same") == 0};
}

int64_t judge_least_gain_ns(int64_t start_ns) {
    return start_ns / LEAST_SHARE > LEAST_GAIN_NS ? start_ns / LEAST_SHARE : LEAST_GAIN_NS;
}

struct judgement judge(struct series without, struct series with, enum portion reach) {
    const struct series sides[] = {without, with};
    struct change start = find_change(sides, PORTION_ALL);
    struct change part = find_change(sides, (int)reach);
    struct change steady = find_change(sides, STEADY_PASS);
    bool goes_by_part = !start.is_faster && !start.is_slower && part.is_faster &&
                        !find_change(sides, PORTION_ALL & ~(int)reach).is_slower;
    struct change gain = goes_by_part ? part : start;
    struct judgement judgement = {gain.saved_ns, goes_by_part ? reach : PORTION_ALL,
                                  start.is_slower || steady.is_slower};
    bool is_enough = gain.saved_ns >= judge_least_gain_ns(median_of(without, PORTION_ALL));
    judgement.only_slows_pass = steady.is_slower && gain.is_faster && is_enough;
    if (judgement.only_slows_pass)
        judgement.lack = string_format("a steady pass took %s, against %s",
                                       figure_time(median_of(with, STEADY_PASS)).text,
                                       figure_time(median_of(without, STEADY_PASS)).text);
    else if (start.is_slower)
        judgement.lack = xstrdup("the start was slower");
    else if (!is_enough && (gain.is_faster || gain.is_same))
        judgement.lack = xstrdup("it saves too little");
    else if (!gain.is_faster)
        judgement.lack = xstrdup(is_enough ? "within the noise; a larger -n may tell"
                                           : "no gain beyond the noise");
    return judgement;
}
