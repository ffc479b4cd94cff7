/* What the runs measured of each kernel. This is kept in memory and not in tables, as there may be
 * a hundred thousand kernels, and a query for each would take most of a comparison's time. */
#pragma once

#include "collector/analysis/compare/compare.h"
#include "collector/base/warm_times.h"

/* Integers may be UNKNOWN and reals NAN. How far an interval reaches is kept squared. */
struct warm_time {
    double ns;
    double down;
    double up;
};

/* Shapes with the same sizes are alike, whatever their device and code. What is unknown is 0. */
struct sizes {
    int64_t threads[3];
    int64_t block[3];
    int64_t shared_bytes;
};

/* One shape of a kernel, in one process of a run. */
struct shape_in_run {
    struct sizes sizes;
    size_t run; /* its place among the kernel's */
    int64_t launches;
    double weight; /* its device time, or else its launches */
    bool is_rest;  /* it stands for all that were not followed, and has no sizes */
    bool on_cpu;
    bool has_shared_bytes;
    int64_t static_shared_bytes;
    int64_t registers;
    int64_t local_bytes;
    int64_t occupancy_percent;
    struct shape_time {
        bool is_known;
        bool has_modes;
        struct warm_time median;
        double mean_ns;
        double mean_reach;
    } on[CLOCK_COUNT];
};

struct kernel_in_run {
    int64_t run;
    int64_t launches;
    int64_t warm_launches;
    int64_t cold_ns;
    int64_t gpu_ns;
    int64_t too_short;
    double in_pass;       /* launches */
    double in_pass_reach; /* for a kernel that passes don't all launch equally often */

    /* Its warm time on one clock, as warm.h last worked it out. */
    bool is_timed;
    bool is_unsure;
    bool on_cpu;
    struct warm_time warm;
};

/* A kernel on one side. Those of one name are one kernel, and so are all with no name. */
struct compared_kernel {
    char *name;
    struct compared_kernel *pair; /* on the other side, or NULL */
    struct kernel_in_run *runs;   /* only those that launched it, in their order */
    size_t run_count;
    struct shape_in_run *shapes;
    size_t shape_count;

    /* The row of results by which its pair is gated. */
    struct gated_row {
        bool is_on_gpu;
        bool is_slower;
        bool has_interval;
        double high;
    } gated;
};

struct comparison {
    struct db *db;
    struct side_kernels {
        struct keymap by_name;
        struct compared_kernel **all; /* by name, once compared_pair has run */
        size_t count;
        int64_t runs;
    } sides[2];
};

/* Adds those of the trace that is attached, which is this run. Its c_launched must be there. */
void compared_read(struct comparison *comparison, enum side side, int64_t run);

/* Pairs those that have one name and no pair yet. */
void compared_pair(struct comparison *comparison);

/* In all its runs. */
int64_t compared_launches(const struct compared_kernel *kernel);

void compared_free(struct comparison *comparison);
