/* What a pass had that all before it lacked, as far as its calls and costs show. */
#pragma once

#include "collector/analysis/analysis.h"

/* It goes through the calls once, so passes are asked about in order. */
struct novelty {
    struct analysis *analysis;
    size_t next_call;
    int64_t new_thread_pass; /* the last that had one */
    size_t next_pass;
    struct keymap seen;
};

struct novelty novelty_open(struct analysis *analysis);
void novelty_close(struct novelty *novelty);

/* Lasts as long as the catalog. NULL if nothing was new. */
const char *novelty_of(struct novelty *novelty, const struct pass *pass);

/* Whether the pass with this number had a new thread, and no new kernel or size. */
bool novelty_is_a_thread(struct analysis *analysis, int64_t number);
