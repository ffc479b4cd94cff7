/* From the phases that the shim timed to costs with causes. */
#pragma once

#include "collector/analysis/analysis.h"
#include "schema/records.h"

/* How t_phase and t_jit spell each kind. NULL for one that isn't valid there. */
const char *phase_kind_name(uint32_t kind);
const char *jit_kind_name(uint32_t kind);

/* Also adds the phases to what is `measured`. */
void phases_explain(struct analysis *analysis);
