/* Explains a process's cold start: its costs, its passes and its findings. */
#pragma once

#include "collector/base/db.h"

/* Works them out afresh. `jit_traced` says whether t_jit is complete. */
void causes_derive(struct db *db, int64_t process, bool jit_traced);
