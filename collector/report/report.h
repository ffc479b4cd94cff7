#pragma once

#include "collector/cluster/job.h"
#include "collector/report/sections.h"
#include "collector/report/table.h"

enum { REPORT_KERNELS_SHOWN = 12 };

enum grouping { BY_KERNEL, BY_SHAPE, BY_SITE };

struct report {
    struct db *db;
    char *const *paths; /* of the traces that `db` stands for, as the user would type them */
    size_t path_count;
    size_t kernel_limit; /* for text; the other formats have every kernel */
    FILE *out;
    const char *folder; /* that stands for all the traces, or NULL */
    enum grouping by;
    struct job job; /* report_write_text fills it in for its parts */
};

void report_write_text(const struct report *report);
void report_write_json(const struct report *report);
void report_write_section(const struct report *report, enum section_id section, enum format format);

/* The parts of the text report that have files of their own. */
void report_write_heading(const struct report *report);
void report_write_ranks(const struct report *report);
void report_write_slowest(const struct report *report);
void report_write_rank_kernels(const struct report *report);
void report_write_kernels(const struct report *report);
void report_write_causes(const struct report *report);
void report_write_findings(const struct report *report);
void report_write_warm_findings(const struct report *report);
void report_write_patterns(const struct report *report);
void report_write_shapes(const struct report *report);
void report_write_sites(const struct report *report);

/* "transpose, from main (app.cu:12)", to free, for the largest cost with this cause in a process,
 * or in any if that is UNKNOWN. */
char *report_describe_largest(const struct report *report, const char *cause, int64_t process);

static inline struct figure figure_paid(int64_t ns) {
    return ns ? figure_time(ns) : (struct figure){"0"};
}

struct first_pass {
    int64_t process;
    int64_t excess_ns;
};

/* For the slowest process, or else the one whose first pass has the largest excess. False if none
 * has a loop. */
bool report_write_loop(const struct report *report, struct first_pass *first);
