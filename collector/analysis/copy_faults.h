/* What page faults on new host memory added to copies. */
#pragma once

#include "collector/analysis/analysis.h"

void copy_faults_explain(struct analysis *analysis);
