/* Costs of single calls that have no phase, found by setting them against a steady pass. */
#pragma once

#include "collector/analysis/analysis.h"

#define SMALLEST_CALL_NS (20 * US_NS)

/* Without the profiler's work. */
int64_t call_net_ns(struct analysis *analysis, const struct event *event);

bool call_is_explained(struct analysis *analysis, const struct event *event);

void calls_add_allocation(struct analysis *analysis, const struct event *event, int64_t usual_ns);
void calls_explain_extra(struct analysis *analysis, const struct event *event, bool in_pass);
void calls_explain_slower(struct analysis *analysis, const struct event *event,
                          const struct event *usual);
