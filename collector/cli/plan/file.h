/* plan.json. docs/tune.md describes its format. Failures are said on stderr. */
#pragma once

#include "collector/cli/plan/plan.h"

#define PLAN_FILE "plan.json"

/* The file's text, to free. */
char *plan_file_spell(const struct plan *plan);

bool plan_file_write(const struct plan *plan);

/* Reads what is needed to apply the plan in a folder, if that is whole and can be trusted. */
bool plan_file_read(struct plan *plan, const char *folder);

/* Whether a folder has a file that says that it is a plan, of any format. */
bool plan_file_is_in(const char *folder);
