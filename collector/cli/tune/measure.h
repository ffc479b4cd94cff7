/* Measuring the candidates, and dropping those that don't help. */
#pragma once

#include "collector/cli/tune/tuning.h"

bool measure_candidates(struct tuning *tuning);
