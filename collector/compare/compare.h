/* Two sets of runs, side by side. The work and its results are tables of a temporary database:
 *
 *   kernels   a pair of kernels on one measure: gpu or host for warm launches, or cold
 *   causes    a cause, or all that was paid once
 *   passes    the first pass, or a steady one
 *   unpaired  a kernel that one side has
 *   warnings  a difference in how the sides were run or recorded
 *
 * On failure, db->error names the cause. */
#pragma once

#include "collector/base/db.h"

enum side { BEFORE, AFTER };

void compare_open(struct db *db);

/* Each trace is one run. */
void compare_add_run(struct db *db, enum side side, const char *path);

/* "a=b", where each is a kernel's whole name, or its name without parameters. */
void compare_map(struct db *db, const char *mapping);

/* `fail_above` is a share, or negative for no gate. */
void compare_judge(struct db *db, double fail_above);

/* The steps of that, which have files of their own. */
void compare_pair_by_name(struct db *db);
void compare_find_warnings(struct db *db);

/* What differs between the costliest shapes of two kernels, to free, or NULL. */
char *compare_shapes(struct db *db, const char *before, const char *after);
