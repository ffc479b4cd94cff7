/* Two sets of runs, side by side. The work and its results are tables of a temporary database:
 *
 *   starts    the start, if every run has one
 *   startup   a cause of the start, or one subject of a cause
 *   kernels   a pair of kernels on one measure: gpu or host for warm launches, or cold
 *   causes    a cause, or all that was paid once
 *   passes    the first pass, or a steady one
 *   work      the device time of all warm kernels and copies, in a pass or else in a run
 *   unpaired  a kernel that one side has
 *   warnings  a difference in how the sides were run or recorded
 *   runs      a trace, and its side
 *   reasons   something that is slower, or that could not be judged
 *
 * On failure, db->error names the cause. */
#pragma once

#include "collector/base/db.h"

enum side { BEFORE, AFTER };

/* The results go into `db`, which this opens. It outlives the comparison, and needs db_close. */
struct comparison *compare_open(struct db *db);
void compare_close(struct comparison *comparison);

/* The shares by which the second side may be slower. Each is negative for no gate. */
struct thresholds {
    double warm;
    double start;
};

/* Each trace is one run. `trace` is the one at `path` or a copy, and gives the start. */
void compare_add_run(struct comparison *comparison, enum side side, const char *path,
                     struct db *trace);

/* "a=b", where each is a kernel's whole name, or its name without parameters. */
void compare_map(struct comparison *comparison, const char *mapping);

void compare_judge(struct comparison *comparison, struct thresholds thresholds);

/* Says that the sides can't be judged, whatever their times: "b.sqlite lost records." Call it at
 * any time before the results are shown. */
void compare_refuse(struct db *db, enum side side, const char *why);

/* A gate's exit status: 0 if it passes, 1 if something is slower, 2 if it can't judge. */
int compare_status(struct db *db);

/* The steps of compare_judge that have files of their own. */
void compare_list_unpaired(const struct comparison *comparison);
void compare_judge_starts(struct db *db);
void compare_find_reasons(const struct comparison *comparison, struct thresholds thresholds);

/* What to give --map for these two kernels, to free. */
char *compare_mapping(const struct comparison *comparison, const char *before, const char *after);
