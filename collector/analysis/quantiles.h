/* Quantiles of any number of durations in little memory, within 0.4% of the true value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct quantiles {
    struct bucket *buckets; /* sorted */
    size_t bucket_count;
    int64_t count;
};

/* A weight of 1 adds a value, which is at least 0. A weight of -1 takes it out again. */
void quantiles_add(struct quantiles *quantiles, int64_t value, int weight);

/* For an even count, the mean of the middle two. The count must not be 0. */
int64_t quantiles_median(const struct quantiles *quantiles);

void quantiles_free(struct quantiles *quantiles);
