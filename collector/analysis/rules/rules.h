/* A rule reads facts, and enters costs in the ledger. */
#pragma once

#include "collector/analysis/analysis.h"
#include "collector/analysis/timeline/path.h"

/* These need no loop. cold_start.c lists them. */

void rule_phases(struct analysis *analysis);
void rule_first_touch(struct analysis *analysis);
void rule_blocked_by_kernel(struct analysis *analysis);
void rule_managed_faults(struct analysis *analysis);
void rule_compile_calls(struct analysis *analysis);
void rule_library_loads(struct analysis *analysis);

/* The account asks these about what it finds in a window. */

#define SMALLEST_CALL_NS (20 * US_NS)

/* A call that steady passes don't make. */
void rule_extra_call(struct analysis *analysis, const struct call *call, bool in_pass);

/* One that they make too, perhaps much faster. */
void rule_slower_call(struct analysis *analysis, const struct call *call, const struct call *usual);

/* Slow allocations in the folds, for a loop whose steady passes make none. */
void rule_folded_allocations(struct analysis *analysis);

/* What the code on a stack is doing. That is host_work, unless a framework knows it. */
struct work {
    enum cause cause;
    enum scope scope;
    const char *subject;
};
struct work work_on_stack(struct analysis *analysis, int64_t stack);

/* Whom a user knows as the compiler: the front end that this one works for, if there is one. */
const char *compiler_on_stack(struct analysis *analysis, int64_t stack, const char *compiler);

/* work_on_stack for a stretch between calls, which may turn out to be another thread's. */
struct work work_of_stretch(struct analysis *analysis, struct stretch *stretch);

/* Gives a cost the cause plan_build if its stack shows that, or autotune if the plan is a tuner's
 * candidate. The rule does so after pass 1. */
bool name_plan(struct analysis *analysis, struct cost *cost);
void rule_plans(struct analysis *analysis);

/* Autotuning. Trials are marked by a tuner's frames, and among a run of calls that steady passes
 * lack, by the program's timing them. */
struct spans trials_find_spans(struct analysis *analysis);
void trials_mark_named(struct analysis *analysis);
void trials_mark_timed(struct analysis *analysis, size_t first, size_t end);
void rule_autotune(struct analysis *analysis);
