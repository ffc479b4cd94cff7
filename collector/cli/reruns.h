/* What the commands share that run one command again and again. */
#pragma once

#include "collector/cli/runner.h"

/* Where stdin stands, or a negative number if it is no file. Warns if only one run can read it. */
off_t reruns_note_input(void);
void reruns_rewind_input(off_t offset);

/* Why a run that was started can't be measured, to free, or NULL if it can. */
char *reruns_find_fault(const struct run *run, const char *program);
