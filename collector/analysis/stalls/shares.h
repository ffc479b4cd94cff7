/* What a turn's time went on, by cause and subject. */
#pragma once

#include "collector/analysis/stalls/turns.h"

struct share {
    int64_t ns;
    int64_t looks;       /* that found it; UNKNOWN for time that was measured */
    struct cost longest; /* of its pieces */
};

struct shares {
    struct share *items;
    size_t count;
    int64_t look_ns; /* the longest that one look stood for */
};

/* Adds the turn's time to `shares`, whose items are the caller's to free. Time that a thread lacked
 * a processor is there twice: as cpu_wait, and with the code that it was in. */
void shares_add_turn(struct analysis *analysis, const struct turn *turn, struct shares *shares);

struct excess {
    int64_t ns;
    bool may_be_work;   /* then only time whose cause is a stall in itself is kept */
    bool may_be_lead;   /* and that holds in any case, as its like may have had unseen host time */
    bool may_be_copies; /* it launches the same as its like, and only copies more */
};

/* Cuts a slow turn's shares down to what they have of its excess, surest first. `usual` has the
 * sum over `usual_count` turns that were not slow. */
void shares_fit(struct shares *shares, const struct turn *turn, struct excess excess,
                const struct shares *usual, size_t usual_count);
