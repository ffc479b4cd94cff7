/* The list of costs, from which t_cold_cost is written. */
#pragma once

#include "collector/analysis/analysis.h"

/* The subjects of compiling that a driver does itself: in a build call, or after a launch. */
#define SUBJECT_BUILD_COMPILER "the driver's compiler"
#define SUBJECT_LATE_COMPILER "the device's compiler"

/* A cost of all of a stretch, about nothing in particular yet. */
struct cost cost_of(const char *cause, const char *scope, int64_t tid, int64_t start_ns,
                    int64_t end_ns);

/* Adds a copy with this evidence, unless it has no duration. */
void costs_add(struct analysis *analysis, struct cost cost, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool cost_is(const struct cost *cost, const char *cause);

/* Puts them in order of time, and works out each one's wall_ns. */
void costs_settle(struct analysis *analysis);

/* Of settled costs, the index of the first that starts at or after a moment. */
size_t costs_find(const struct analysis *analysis, int64_t ns);

void costs_store(struct analysis *analysis);

/* The name of a call, a kernel or a module's file, for evidence. Never NULL. */
const char *name_of_call(struct analysis *analysis, int64_t name);
const char *name_of_kernel(struct analysis *analysis, int64_t kernel);
const char *name_of_image(struct analysis *analysis, int64_t module, int64_t stack);

/* The first column of the first row of a query that takes one integer, or NULL. */
const char *analysis_text(struct analysis *analysis, const char *sql, int64_t parameter);

const char *analysis_fact(struct analysis *analysis, const char *key);
