/* From timed phases to costs with causes. */
#pragma once

#include "collector/base/db.h"
#include "schema/records.h"

/* How t_phase and t_jit spell each kind. NULL for one that isn't valid there. */
const char *phase_kind_name(uint32_t kind);
const char *jit_kind_name(uint32_t kind);

/* Works out a process's t_cold_cost rows afresh. `jit_traced` says whether t_jit is complete. */
void causes_derive(struct db *db, int64_t process, bool jit_traced);
