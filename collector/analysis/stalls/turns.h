/* A turn is a pass with the host time that led up to it, as far back as the last wait for input.
 * Turns are alike if they give the device the same work. */
#pragma once

#include "collector/analysis/analysis.h"

/* Copies to the host. */
struct downloads {
    int64_t count;
    int64_t bytes;
};

struct turn {
    uint64_t signature;
    int64_t ns; /* without the profiler's work */
    struct span span;
    const struct pass *pass;
    uint64_t launches; /* the part of the signature that they make */
    struct downloads downloads;
    bool has_graph; /* which graph is not recorded, so its like may have given the device less */
    bool is_new;    /* no pass before it launched the same */
    bool is_whole;  /* otherwise nothing says what the time before its first call was */
};

/* Mends the samples. Once, before turns_find. */
void turns_bridge_forks(struct analysis *analysis);

/* Of the passes after the first. Returns an array to free. */
struct turn *turns_find(struct analysis *analysis, size_t *count);
