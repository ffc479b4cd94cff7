/* The rows of the results. */
#include "collector/analysis/compare/differences.h"
#include "collector/analysis/compare/judge.sql.h"
#include "collector/analysis/compare/result.h"
#include "collector/analysis/compare/sums.h"
#include "collector/analysis/compare/warm.h"
#include "collector/store/trace.sql.h"
#include "schema/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* docs/compare.md has the measurements behind these. */
static const struct allowance on_gpu = {0.004, 40};
static const struct allowance on_cpu = {0.08, 1000};
static const struct allowance in_call = {0.02, 250};
static const struct allowance in_pass = {0.05, 2000};
static const struct allowance once = {0.3, 0};

#define SAMPLE_ERROR 0.05
#define SMALLEST_COLD_NS 100000.0 /* less is as good as none */

/* From a row that has the squares of how far the interval reaches. fmax makes 0 of a NULL. */
#define ESTIMATE(row, is_unsure)                                                                   \
    (struct estimate) {                                                                            \
        (row).ns, sqrt(fmax((row).down, 0)), sqrt(fmax((row).up, 0)), is_unsure                    \
    }

static struct result warm_result(struct compared_kernel *const pair[2], enum clock clock) {
    struct runs sides[2] = {0};
    warm_weigh(pair, clock);
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < pair[side]->run_count; i++) {
            const struct kernel_in_run *run = &pair[side]->runs[i];
            if (run->is_timed)
                runs_add(&sides[side], ESTIMATE(run->warm, run->is_unsure),
                         clock == CLOCK_HOST ? in_call
                         : run->on_cpu       ? on_cpu
                                             : on_gpu);
        }
    }
    return result_of(sides);
}

static struct result cold_result(struct compared_kernel *const pair[2]) {
    struct paid paid = {0};
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < pair[side]->run_count; i++)
            paid_add(&paid, side, (double)pair[side]->runs[i].cold_ns, SMALLEST_COLD_NS, once);
    return paid_result(&paid);
}

/* In every run that can tell. */
static bool is_too_short(const struct compared_kernel *kernel) {
    bool is_short = false;
    for (size_t i = 0; i < kernel->run_count; i++) {
        if (kernel->runs[i].too_short == 0)
            return false;
        is_short |= kernel->runs[i].too_short == 1;
    }
    return is_short;
}

/* A kernel that sampling found too short on one side only has a bound for its ratio. */
static void bound_if_short(struct compared_kernel *const pair[2], struct result *result) {
    for (int side = BEFORE; side <= AFTER; side++) {
        double times = (double)result->ns[!side] / SAMPLE_SHORTEST_NS / (1 + SAMPLE_ERROR);
        if (times <= 1 || !is_too_short(pair[side]))
            continue;
        result->ratio = side == BEFORE ? (struct ratio){.low = times, .verdict = "slower"}
                                       : (struct ratio){.high = 1 / times, .verdict = "faster"};
        result->ns[side] = UNKNOWN;
        return;
    }
}

/* The device comes after the host, as its warm times are the ones to be left in the runs. */
static void judge_pair(struct db *db, struct compared_kernel *const pair[2], double fail_above) {
    static const char *const measures[] = {"gpu", "host", "cold"};
    struct result in_calls = warm_result(pair, CLOCK_HOST);
    struct result results[] = {warm_result(pair, CLOCK_GPU), in_calls, cold_result(pair)};
    char *differences = differences_describe(pair);
    int64_t launches = compared_launches(pair[AFTER]) / (int64_t)pair[AFTER]->run_count;
    bound_if_short(pair, &results[0]);
    const struct ratio *device = &results[0].ratio;
    size_t gated = device->value + device->low + device->high > 0 ? 0 : 1;
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        const struct ratio *ratio = &results[i].ratio;
        if (i != gated && results[i].ns[BEFORE] == UNKNOWN && results[i].ns[AFTER] == UNKNOWN)
            continue;
        bool failed = i == gated && fail_above >= 0 &&
                      fmax(ratio->value, ratio->low) > 1 + fail_above &&
                      strcmp(ratio->verdict, "slower") == 0;
        sql_compare_add_kernel(db, pair[BEFORE]->name, pair[AFTER]->name, measures[i], launches,
                               FIGURES(results[i]), differences, i == gated, failed);
    }
    const struct ratio *ratio = &results[gated].ratio;
    pair[BEFORE]->gated = pair[AFTER]->gated =
        (struct gated_row){gated == 0, strcmp(ratio->verdict, "slower") == 0,
                           ratio->low > 0 || ratio->high > 0, result_rounded(ratio->high)};
    free(differences);
}

static void judge_kernels(struct comparison *comparison, double fail_above) {
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < comparison->sides[side].count; i++) {
            struct compared_kernel *pair[2];
            pair[side] = comparison->sides[side].all[i];
            pair[!side] = pair[side]->pair;
            if (!pair[!side])
                warm_weigh(pair, CLOCK_GPU);
            else if (side == BEFORE)
                judge_pair(comparison->db, pair, fail_above);
        }
    }
}

static void judge_total(struct db *db, bool is_cause, const char *name) {
    struct paid paid = {0};
    FOR_EACH_ROW(row, sql_compare_total_times(db, is_cause, name))
        paid_add(&paid, row.side, row.ns, SMALLEST_COLD_NS, once);
    struct result result = paid_result(&paid);
    (is_cause ? sql_compare_add_cause : sql_compare_add_pass)(db, name, FIGURES(result));
}

/* Each kernel in a total has its own fixed allowance. */
static void judge_work(struct db *db) {
    sql_compare_sum_device_times(db);
    struct runs sides[2] = {0};
    FOR_EACH_ROW(row, sql_compare_device_times(db)) {
        struct allowance allowance = row.on_cpu == 1 ? on_cpu : on_gpu;
        allowance.ns *= row.launches;
        runs_add(&sides[row.side], ESTIMATE(row, row.is_unsure == 1), allowance);
    }
    struct result result = result_of(sides);
    if (sides[BEFORE].count && sides[AFTER].count)
        sql_compare_add_work(db, FIGURES(result));
}

static void judge_steady_pass(struct db *db) {
    struct runs sides[2] = {0};
    FOR_EACH_ROW(row, sql_compare_steady_passes(db))
        runs_add(&sides[row.side], ESTIMATE(row, row.is_unsure == 1), in_pass);
    struct result result = result_of(sides);
    if (sides[BEFORE].count || sides[AFTER].count)
        sql_compare_add_pass(db, "steady", FIGURES(result));
}

void compare_judge(struct comparison *comparison, struct thresholds thresholds) {
    struct db *db = comparison->db;
    if (!db_ok(db))
        return;
    sql_trace_begin(db);
    compared_pair(comparison);
    compare_list_unpaired(comparison);
    sql_compare_find_warnings(db);
    judge_kernels(comparison, thresholds.warm);
    sums_store(comparison);
    FOR_EACH_ROW(total, sql_compare_totals(db))
        judge_total(db, total.is_cause, total.name);
    judge_work(db);
    judge_steady_pass(db);
    compare_judge_starts(db);
    compare_find_reasons(comparison, thresholds);
    sql_trace_commit(db);
}
