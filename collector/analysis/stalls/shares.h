/* What a turn's time went on, by cause and subject. */
#pragma once

#include "collector/analysis/stalls/turns.h"

struct share {
    int64_t ns;
    int64_t looks;       /* that found it; UNKNOWN for time that was measured */
    struct cost longest; /* of its pieces */
    bool is_checkpoint;
};

/* The wordings of a checkpoint, and of a plan that was not seen itself. */
extern const char wording_of_save[];
extern const char wording_of_unseen_plan[];

struct shares {
    struct share *items;
    size_t count;
    int64_t look_ns; /* the longest that one look stood for */
};

/* Adds the turn's time to `shares`, whose items are the caller's to free. Time that a thread lacked
 * a processor is there twice: as cpu_wait, and with the code that it was in. */
void shares_add_turn(struct analysis *analysis, const struct turn *turn, struct shares *shares);

void shares_add_unexplained(struct shares *shares, int64_t start_ns, int64_t ns);

/* NULL if there is none. Equal subjects are at one address. */
struct share *shares_find(const struct shares *shares, enum cause cause, const char *subject);
