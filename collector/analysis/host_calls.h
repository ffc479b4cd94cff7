/* Compiles and library loads, less the driver's costs within them. */
#pragma once

#include "collector/analysis/analysis.h"

void host_calls_explain(struct analysis *analysis);
