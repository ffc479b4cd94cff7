/* The kernels' warm work, added up for the rules in judge.sql and gate.sql. */
#pragma once

#include "collector/analysis/compare/kernels.h"

/* Fills c_kernel_sum and c_mean. Each kernel's runs must have their warm times on the device. */
void sums_store(const struct comparison *comparison);
