/* Costs grouped by what would cure them, with the cure. */
#pragma once

#include "collector/analysis/analysis.h"

struct finding {
    const char *rule;
    const char *subject;
    int64_t ns;
    int64_t amount;
    int64_t samples;
    size_t pass; /* of late cold work */
    bool is_late;
    bool in_pass;
    const struct cost **costs;
    size_t cost_count;
    const struct cost *largest; /* of those with the rule's own cause, if any has */
    size_t kernel_count;
};

struct advice {
    char *evidence;
    char *fix;
    bool removes; /* otherwise the cost is still paid, but earlier */
};

/* Needs each cost's pass. */
void findings_store(struct analysis *analysis);

struct advice advice_for(struct analysis *analysis, const struct finding *finding);
