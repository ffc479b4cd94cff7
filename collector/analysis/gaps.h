/* Host time between calls, given to the code that the samples found there. */
#pragma once

#include "collector/analysis/analysis.h"

/* How much is taken for cold work. */
enum gap_rule {
    GAPS_OF_COMPILERS,  /* only compiling, which is cold wherever it comes */
    GAPS_OF_SET_UP,     /* also imports, and a library's time next to a cold call */
    GAPS_OF_LEAD_IN,    /* also any code that steady passes never run, but no wait for an event */
    GAPS_OF_OTHER_WORK, /* the same, for a pass that launches other work than later ones */
    GAPS_OF_SAME_WORK,  /* everything beyond what a steady pass has there */
};

struct gaps {
    struct analysis *analysis;
    struct keymap usual; /* what steady passes spend in each function */
};

void gaps_init(struct gaps *gaps, struct analysis *analysis);
void gaps_free(struct gaps *gaps);

/* Explains the part of a stretch that is not `busy`, less the `usual_ns` that it always takes. */
void gaps_explain(struct gaps *gaps, struct span stretch, enum gap_rule rule, int64_t usual_ns);

/* Fills in the cause, scope and subject of work on this stack. False if it is plain host_work. */
bool gaps_name_work(struct analysis *analysis, int64_t stack, struct cost *cost);
