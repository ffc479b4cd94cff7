/* Which of a slow turn's time is its excess. */
#pragma once

#include "collector/analysis/stalls/shares.h"

struct excess {
    int64_t ns;
    bool may_be_work;    /* then only time whose cause is a stall in itself is kept */
    bool may_be_lead;    /* and that holds in any case, as its like may have had unseen host time */
    bool may_be_copies;  /* it launches the same as its like, and only copies more */
    bool adds_downloads; /* so what it saves is a checkpoint, and not the result of every pass */
};

/* Cuts a slow turn's shares down to what they have of its excess, surest first. `usual` has the
 * sum over `usual_count` turns that were not slow. */
void excess_share_out(struct shares *shares, const struct turn *turn, struct excess excess,
                      const struct shares *usual, size_t usual_count);
