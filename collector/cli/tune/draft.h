/* The plan is made in a folder beside its own, and takes its name only once it is whole. Nothing
 * but a plan or an empty folder is ever replaced. Failures are said on stderr. */
#pragma once

#include "collector/cli/output.h"
#include "collector/cli/plan/plan.h"

/* Gives the plan that folder. Returns the whole path that it is to have, to free, or NULL. */
char *plan_draft_make(struct plan *plan, struct output output);

/* Takes `path` over. What took long to measure is left in the draft if it can't be moved. */
bool plan_draft_publish(struct plan *plan, char *path, struct output output);
