/* What the steps of `accspy tune` share. A few runs show which fixes are candidates, and fill the
 * caches (candidates.c). Many more measure those (measure.c). Failures are said on stderr. */
#pragma once

#include "collector/cli/other_caches.h"
#include "collector/cli/plan/plan.h"
#include "collector/cli/tune/page_cache.h"

struct tuning {
    char *const *command;
    const char *until;   /* or NULL */
    const char *skipped; /* names of fixes, or NULL */
    int64_t limit_ns;    /* for one run, or 0 */
    int rounds;          /* 0 to keep every candidate unmeasured */
    bool allows_other_kernels;

    struct plan plan; /* in a draft of its folder */
    struct needed_files files;
    struct other_caches others;
    char *scratch;
    off_t input_offset;
    int runs_done;
    int runs_left; /* at most, or 0 while that is unknown */
    int signal;    /* that ended a run, and should end us */
};
