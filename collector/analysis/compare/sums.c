#include "collector/analysis/compare/sums.h"

#include "collector/analysis/compare/sums.sql.h"
#include "collector/base/memory.h"

#include <math.h>

struct run_sum {
    bool has_kernels;
    bool on_cpu;
    double launches;
    double unsure_ns;
    struct warm_time time;
};

/* Its warm launches, in a pass or else in the run. */
static double count_of(const struct kernel_in_run *run, bool per_pass) {
    return per_pass ? run->in_pass : (double)run->warm_launches;
}

static bool has_time(const struct kernel_in_run *run) {
    return run->is_timed && !isnan(run->warm.ns);
}

static bool lacks_time(const struct compared_kernel *kernel, bool per_pass) {
    for (size_t i = 0; i < kernel->run_count; i++)
        if (count_of(&kernel->runs[i], per_pass) > 0 && !has_time(&kernel->runs[i]))
            return true;
    return false;
}

static void add_kernel(struct run_sum *sums, const struct compared_kernel *kernel, bool per_pass) {
    for (const struct kernel_in_run *run = kernel->runs; run < kernel->runs + kernel->run_count;
         run++) {
        double count = count_of(run, per_pass);
        if (count <= 0)
            continue;
        double count_reach = per_pass ? run->in_pass_reach * run->warm.ns * run->warm.ns : 0;
        struct run_sum *sum = &sums[run->run - 1];
        sum->has_kernels = true;
        sum->on_cpu |= run->on_cpu;
        sum->launches += count;
        sum->unsure_ns += run->is_unsure ? count * run->warm.ns : 0;
        sum->time.ns += count * run->warm.ns;
        sum->time.down += count * count * run->warm.down + count_reach;
        sum->time.up += count * count * run->warm.up + count_reach;
    }
}

/* A pair that lacks a time on one side is left out of both. If an unpaired kernel lacks one, the
 * sides can't be added up alike. */
static void store_runs(const struct comparison *comparison, bool per_pass) {
    const struct side_kernels *sides = comparison->sides;
    int64_t runs = sides[BEFORE].runs + sides[AFTER].runs;
    struct run_sum *sums = xcalloc((size_t)runs, sizeof *sums);
    bool are_alike = true;
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < sides[side].count; i++) {
            const struct compared_kernel *kernel = sides[side].all[i];
            if (lacks_time(kernel, per_pass))
                are_alike &= kernel->pair != NULL;
            else if (!kernel->pair || !lacks_time(kernel->pair, per_pass))
                add_kernel(sums, kernel, per_pass);
        }
    }
    for (int64_t run = 1; are_alike && run <= runs; run++) {
        const struct run_sum *sum = &sums[run - 1];
        if (sum->has_kernels)
            sql_compare_add_kernel_sum(comparison->db, run, sum->launches, sum->time.ns,
                                       sum->time.down, sum->time.up, sum->unsure_ns, sum->on_cpu);
    }
    free(sums);
}

static double total_count(const struct compared_kernel *kernel, bool per_pass) {
    double count = 0;
    for (size_t i = 0; i < kernel->run_count; i++)
        count += count_of(&kernel->runs[i], per_pass);
    return count;
}

static void store_mean(const struct comparison *comparison, enum side side,
                       const struct compared_kernel *kernel, bool per_pass) {
    double gpu_ns = 0;
    double weight_ns = 0;
    double warm_ns = 0;
    int timed_runs = 0;
    int64_t too_short = UNKNOWN;
    for (const struct kernel_in_run *run = kernel->runs; run < kernel->runs + kernel->run_count;
         run++) {
        gpu_ns += run->gpu_ns == UNKNOWN ? 0 : (double)run->gpu_ns;
        too_short = run->too_short > too_short ? run->too_short : too_short;
        if (has_time(run)) {
            weight_ns += count_of(run, per_pass) * run->warm.ns;
            warm_ns += run->warm.ns;
            timed_runs++;
        }
    }
    const struct compared_kernel *pair = kernel->pair;
    double runs = (double)comparison->sides[side].runs;
    sql_compare_add_mean(
        comparison->db, side, kernel->name, pair ? (side == BEFORE ? kernel : pair)->name : NULL,
        (double)compared_launches(kernel) / runs, total_count(kernel, per_pass) / runs,
        pair ? total_count(pair, per_pass) / (double)comparison->sides[!side].runs : NAN,
        gpu_ns / runs, weight_ns / runs, timed_runs ? warm_ns / timed_runs : NAN, too_short,
        kernel->gated.is_on_gpu, kernel->gated.is_slower, kernel->gated.has_interval,
        pair ? kernel->gated.high : NAN);
}

void sums_store(const struct comparison *comparison) {
    bool per_pass = sql_compare_is_per_pass(comparison->db) == 1;
    store_runs(comparison, per_pass);
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < comparison->sides[side].count; i++)
            store_mean(comparison, side, comparison->sides[side].all[i], per_pass);
}
