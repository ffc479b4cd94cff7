/* Questions to all the frameworks that are known. */
#pragma once

#include "collector/frameworks/framework.h"

/* FOR_EACH_KNOWN(cache, caches, cache->variable) goes through every framework's list, for as long
 * as the condition holds for its entries. `break` leaves only the one framework's. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_KNOWN(entry, list, condition)                                                     \
    for (const struct framework *const *known_ = frameworks; *known_; known_++)                    \
        for (__auto_type entry = (*known_)->list; entry && (condition); entry++)
// NOLINTEND(bugprone-macro-parentheses)

/* Where several would apply, the first does. */
extern const struct framework *const frameworks[];

/* NULL if the frame says nothing of the kind. */
const struct activity *activity_of(struct place place);

/* The name of the one that the frame is part of, or NULL. */
const char *front_end_of(struct place place);
const char *tuner_of(struct place place);
const char *planner_of(struct place place);
const char *operation_of(struct place place);
const char *pool_of(struct place place);
const char *feed_of(struct place place);
const char *saver_of(struct place place);

bool place_is_optimiser(struct place place);

/* By the name of its activity. */
bool library_makes_plans(const char *name);

/* By the name of a process. */
bool activity_is_compiler(const char *program);

/* Whether a thread in this library or function may be waiting for another rank. */
bool activity_may_wait(const char *name, bool is_asleep);

bool kernel_is_a_service(const char *name);

bool folder_has_downloads(const char *path);

bool place_is_runtime(struct place place);
bool place_is_library(struct place place);

bool place_fits_any(struct place place, const struct place *patterns);

/* Against a list of shell patterns that ends with NULL. `text` may be NULL. */
bool matches_any(const char *text, const char *const *patterns);
