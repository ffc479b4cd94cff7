/* A program that polls an event, or waits for a callback, has no call that ends its pass. But it
 * makes none until the device has finished, so the pass lasts until then. */
#pragma once

#include "collector/analysis/analysis.h"

void passes_extend_to_device(struct analysis *analysis);
