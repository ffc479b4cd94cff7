#include "collector/analysis/compare/warm.h"

#include "collector/base/memory.h"

#include <math.h>

#define COMMON_SHARE 0.98
#define UNSURE_SHARE 0.2

/* A shape that has a time on this clock. */
struct term {
    const struct shape_in_run *shape;
    const struct shape_time *time;
    int side;
    size_t run; /* among those of both sides */
    bool by_mean;
    double common_weight; /* 0 unless every run has its sizes */
    bool is_common;
};

struct sums {
    bool is_timed;
    bool on_cpu;
    double weight;
    double unsure_ns;
    struct warm_time time;
};

static void add_known(double *total, double value) {
    *total += isnan(value) ? 0 : value;
}

static int compare_sizes(const struct term *a, const struct term *b) {
    return a->shape->is_rest != b->shape->is_rest
               ? a->shape->is_rest - b->shape->is_rest
               : memcmp(&a->shape->sizes, &b->shape->sizes, sizeof a->shape->sizes);
}

static int by_sizes_and_run(const void *left, const void *right) {
    const struct term *a = left;
    const struct term *b = right;
    int order = compare_sizes(a, b);
    return order ? order : (a->run > b->run) - (a->run < b->run);
}

/* Within each run, terms of the same sizes share the launches of all runs between them. */
static void match(struct term *first, struct term *end, size_t timed_runs) {
    bool has_modes = false;
    double launches = 0;
    size_t runs = 0;
    for (struct term *term = first; term < end; term++) {
        has_modes |= term->time->has_modes;
        launches += (double)term->shape->launches;
        runs += term == first || term->run != term[-1].run;
    }
    for (struct term *from = first, *to = first; from < end;) {
        double in_run = 0;
        for (; to < end && to->run == from->run; to++)
            in_run += (double)to->shape->launches;
        for (; from < to; from++) {
            from->by_mean = has_modes;
            from->is_common = runs == timed_runs;
            if (from->is_common)
                from->common_weight = (double)from->shape->launches * launches / in_run;
        }
    }
}

static bool is_nearly_all_common(const struct term *terms, size_t count) {
    double common_ns[2] = {0};
    double all_ns[2] = {0};
    for (const struct term *term = terms; term < terms + count; term++) {
        double ns = (double)term->shape->launches * term->time->mean_ns;
        add_known(&all_ns[term->side], ns);
        add_known(&common_ns[term->side], term->is_common ? ns : 0);
    }
    return fmin(common_ns[BEFORE] / all_ns[BEFORE], common_ns[AFTER] / all_ns[AFTER]) >=
           COMMON_SHARE;
}

static void add_term(struct sums *sums, const struct term *term, double weight) {
    const struct shape_time *known = term->time;
    struct warm_time time =
        term->by_mean ? (struct warm_time){known->mean_ns, known->mean_reach, known->mean_reach}
                      : known->median;
    sums->on_cpu |= term->shape->on_cpu;
    add_known(&sums->weight, weight);
    add_known(&sums->time.ns, weight * time.ns);
    add_known(&sums->time.down, weight * weight * time.down);
    add_known(&sums->time.up, weight * weight * time.up);
    add_known(&sums->unsure_ns, isnan(time.down + time.up) ? weight * time.ns : 0);
}

static void conclude(struct kernel_in_run *run, const struct sums *sums) {
    double weight = sums->weight;
    run->is_timed = sums->is_timed;
    run->on_cpu = sums->on_cpu;
    run->is_unsure = sums->unsure_ns / sums->time.ns > UNSURE_SHARE;
    run->warm = (struct warm_time){sums->time.ns / weight, sums->time.down / weight / weight,
                                   sums->time.up / weight / weight};
}

void warm_weigh(struct compared_kernel *const pair[2], enum clock clock) {
    size_t first_run[] = {0, pair[BEFORE] ? pair[BEFORE]->run_count : 0};
    struct sums *sums =
        xcalloc(first_run[AFTER] + (pair[AFTER] ? pair[AFTER]->run_count : 0), sizeof *sums);
    struct term *terms = NULL;
    size_t count = 0;
    size_t timed_runs = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; pair[side] && i < pair[side]->shape_count; i++) {
            const struct shape_in_run *shape = &pair[side]->shapes[i];
            size_t run = first_run[side] + shape->run;
            if (!shape->on[clock].is_known)
                continue;
            *ARRAY_APPEND(terms, count) = (struct term){shape, &shape->on[clock], side, run};
            timed_runs += !sums[run].is_timed;
            sums[run].is_timed = true;
        }
    }
    if (count)
        qsort(terms, count, sizeof *terms, by_sizes_and_run);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_sizes(&terms[first], &terms[end]) == 0)
            end++;
        match(terms + first, terms + end, timed_runs);
    }
    bool weighs_alike = count && is_nearly_all_common(terms, count);
    for (size_t i = 0; i < count; i++)
        add_term(&sums[terms[i].run], &terms[i],
                 weighs_alike ? terms[i].common_weight : (double)terms[i].shape->launches);
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; pair[side] && i < pair[side]->run_count; i++)
            conclude(&pair[side]->runs[i], &sums[first_run[side] + i]);
    free(terms);
    free(sums);
}
