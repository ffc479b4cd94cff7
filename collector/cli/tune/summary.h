/* What `accspy tune` prints at its end. */
#pragma once

#include "collector/cli/plan/plan.h"

/* `shown` is the plan's folder as the user named it. */
void summary_write(const struct plan *plan, const char *shown, enum format format, FILE *out);
