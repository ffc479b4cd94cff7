/* Making a plan's caches work wherever the plan has been put. */
#pragma once

#include "collector/cli/plan/plan.h"

/* In a cache, has the path for which it was last mended. */
#define PLAN_CACHE_HOME_FILE ".accspy-home"

/* Mends the caches that name their own files by whole paths, if they can be written. */
void plan_caches_follow_move(const struct plan *plan);

/* The folder to use for a cache, to free: its own, or a private copy if it must be written and
 * can't be. NULL if there is none, which has been said. */
char *plan_caches_prepare(const struct plan *plan, const struct fix *fix);
