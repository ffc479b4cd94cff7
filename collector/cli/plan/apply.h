/* Putting a plan's fixes into effect. None replaces a setting of the user's. */
#pragma once

#include "collector/cli/plan/plan.h"

/* For a process that is about to become the command. A fix that can't be had is skipped, with a
 * line on stderr. */
void plan_apply(const struct plan *plan, fix_set fixes);

/* Writes a Dockerfile's ENV line for each variable, after `indent`. False, having said so, if the
 * plan's path can't be put in one. */
bool plan_write_variables(const struct plan *plan, fix_set fixes, const char *indent, FILE *out);
