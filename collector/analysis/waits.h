/* Host time that went on waiting for the device. */
#pragma once

#include "collector/analysis/analysis.h"

/* Cuts out of each load the part for which it waited for a running kernel, and takes such
 * time out of each late start. */
void waits_explain_blocked(struct analysis *analysis);

/* Finds the waits during which the device was faulting managed memory in. */
void waits_explain_faults(struct analysis *analysis);
