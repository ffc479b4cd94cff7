/* Each power of two has 256 buckets. A bucket answers with the mean of its values, so that the
 * answer is exact where they are few and far apart, as those of a short run are. */
#include "collector/analysis/quantiles.h"

#include "collector/base/memory.h"

enum { PRECISION_BITS = 8 };

struct bucket {
    int64_t floor;
    int64_t count;
    uint64_t excess; /* the sum of the values, each less the floor */
};

static int64_t floor_of(int64_t value) {
    int spare_bits = 63 - __builtin_clzll((uint64_t)value | 1) - PRECISION_BITS;
    return spare_bits > 0 ? value >> spare_bits << spare_bits : value;
}

void quantiles_add(struct quantiles *quantiles, int64_t value, int weight) {
    int64_t floor = floor_of(value);
    size_t low = 0;
    for (size_t high = quantiles->bucket_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (quantiles->buckets[middle].floor < floor)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == quantiles->bucket_count || quantiles->buckets[low].floor != floor) {
        size_t above = quantiles->bucket_count - low;
        (void)ARRAY_APPEND(quantiles->buckets, quantiles->bucket_count);
        memmove(quantiles->buckets + low + 1, quantiles->buckets + low,
                above * sizeof(struct bucket));
        quantiles->buckets[low] = (struct bucket){.floor = floor};
    }
    quantiles->buckets[low].count += weight;
    quantiles->buckets[low].excess += (uint64_t)((value - floor) * weight);
    quantiles->count += weight;
}

static int64_t value_at(const struct quantiles *quantiles, int64_t rank) {
    const struct bucket *bucket = quantiles->buckets;
    for (; rank >= bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->floor + (int64_t)(bucket->excess / (uint64_t)bucket->count);
}

int64_t quantiles_median(const struct quantiles *quantiles) {
    int64_t lower = value_at(quantiles, (quantiles->count - 1) / 2);
    return lower + (value_at(quantiles, quantiles->count / 2) - lower) / 2;
}

void quantiles_free(struct quantiles *quantiles) {
    free(quantiles->buckets);
    *quantiles = (struct quantiles){0};
}
