/* The samples, by thread and time. */
#pragma once

#include "collector/analysis/analysis.h"

/* A running thread's stack may be misread, so a sample that disagrees is believed only if it lasts.
 */
#define TORN_NS (2 * MS_NS)

void looks_load(struct analysis *analysis);

/* The thread's first look that ends after a moment, or NULL. */
const struct look *looks_from(const struct analysis *analysis, int64_t tid, int64_t ns);

/* The look that covers a moment, or NULL. */
const struct look *looks_at(const struct analysis *analysis, int64_t tid, int64_t ns);

/* The same thread's next or previous look, or NULL. */
const struct look *looks_step(const struct analysis *analysis, const struct look *look, int step);

bool look_is(const struct look *look, const char *state);
