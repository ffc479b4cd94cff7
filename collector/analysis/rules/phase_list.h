/* A process's phases, each seen together with those that follow it on its thread. */
#pragma once

#include "collector/analysis/catalog.h"
#include "collector/store/rules.sql.h"

/* From a phase to the next, within one launch statement. None of the user's code runs there. */
struct runtime_gap {
    int64_t tid;
    int64_t start_ns;
    int64_t gap_ns;
    int64_t call;
    int64_t kernel;
    int64_t module;
    int64_t stack;
};

/* Both are by start. */
struct phase_list {
    struct timed_phases_row *phases;
    size_t count;
    struct runtime_gap *gaps;
    size_t gap_count;
};

struct phase_list phase_list_load(struct catalog *catalog);
void phase_list_free(struct phase_list *list);
