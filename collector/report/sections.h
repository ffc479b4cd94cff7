/* What a report holds: a query for each of its tables, shared by every format. */
#pragma once

#include <stddef.h>

enum section_id {
    SECTION_PROCESSES,
    SECTION_LOOPS,
    SECTION_CAUSES,
    SECTION_FINDINGS,
    SECTION_KERNELS,
    SECTION_COPIES,
    SECTION_OVERHEAD,
    SECTION_COUNT,
};

struct section {
    const char *name;
    const char *sql;
};

extern const struct section sections[SECTION_COUNT];

/* The time paid once, in which threads that waited at the same time count once. */
extern const char total_cold_sql[];
