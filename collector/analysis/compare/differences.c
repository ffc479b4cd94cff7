#include "collector/analysis/compare/differences.h"

#include "collector/base/memory.h"

enum aspect { GRID, BLOCK, SHARED_BYTES, REGISTERS, LOCAL_BYTES, OCCUPANCY, ASPECT_COUNT };

/* Empty if it is unknown. */
struct words {
    char text[160];
};

static bool are_same(const struct sizes *a, const struct sizes *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static int by_sizes(const void *left, const void *right) {
    const struct shape_in_run *a = *(const struct shape_in_run *const *)left;
    const struct shape_in_run *b = *(const struct shape_in_run *const *)right;
    int order = memcmp(&a->sizes, &b->sizes, sizeof a->sizes);
    return order ? order : (a > b) - (a < b);
}

static struct words spell_sizes(const struct sizes *s) {
    struct words words;
    snprintf(words.text, sizeof words.text, "%lld %lld %lld %lld %lld %lld %lld",
             (long long)s->threads[0], (long long)s->threads[1], (long long)s->threads[2],
             (long long)s->block[0], (long long)s->block[1], (long long)s->block[2],
             (long long)s->shared_bytes);
    return words;
}

/* The first shape with the sizes that are wanted, or else with those that weigh most. Of equals, it
 * takes those that are spelt first. NULL if there is none. */
static const struct shape_in_run *choose(const struct compared_kernel *kernel,
                                         const struct sizes *wanted) {
    const struct shape_in_run **shapes = xcalloc(kernel->shape_count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < kernel->shape_count; i++)
        if (!kernel->shapes[i].is_rest)
            shapes[count++] = &kernel->shapes[i];
    qsort(shapes, count, sizeof(void *), by_sizes);
    const struct shape_in_run *best = NULL;
    double best_weight = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct sizes *sizes = &shapes[first]->sizes;
        double weight = 0;
        for (; end < count && are_same(sizes, &shapes[end]->sizes); end++)
            weight += shapes[end]->weight;
        if (wanted && are_same(sizes, wanted)) {
            best = shapes[first];
            break;
        }
        if (!best || weight > best_weight ||
            (weight == best_weight &&
             strcmp(spell_sizes(sizes).text, spell_sizes(&best->sizes).text) < 0)) {
            best = shapes[first];
            best_weight = weight;
        }
    }
    free(shapes);
    return best;
}

/* Dimensions of 1 are left off the end. */
static struct words spell_extent(const int64_t extent[3], const char *unit) {
    struct words words = {""};
    int dimensions = extent[2] > 1 ? 3 : extent[1] > 1 ? 2 : 1;
    for (int i = 0, at = 0; i < dimensions; i++) {
        if (!extent[i])
            return (struct words){""};
        at += snprintf(words.text + at, sizeof words.text - at, "%s%lld%s", i ? "x" : "",
                       (long long)extent[i], i == dimensions - 1 ? unit : "");
    }
    return words;
}

static struct words spell_number(int64_t number, const char *unit) {
    struct words words = {""};
    if (number != UNKNOWN)
        snprintf(words.text, sizeof words.text, "%lld%s", (long long)number, unit);
    return words;
}

static struct words spell_grid(const struct sizes *sizes) {
    int64_t grid[3];
    for (int i = 0; i < 3; i++)
        grid[i] = sizes->block[i] > 0 ? sizes->threads[i] / sizes->block[i] : 0;
    struct words words = spell_extent(grid, "");
    return words.text[0] ? words : spell_extent(sizes->threads, " threads");
}

static struct words spell(const struct shape_in_run *shape, enum aspect aspect) {
    uint64_t shared_bytes = (uint64_t)shape->sizes.shared_bytes + shape->static_shared_bytes;
    switch (aspect) {
    case GRID:
        return spell_grid(&shape->sizes);
    case BLOCK:
        return spell_extent(shape->sizes.block, "");
    case SHARED_BYTES:
        return spell_number(shape->has_shared_bytes ? (int64_t)shared_bytes : UNKNOWN, "");
    case REGISTERS:
        return spell_number(shape->registers, "");
    case LOCAL_BYTES:
        return spell_number(shape->local_bytes, "");
    default:
        return spell_number(shape->occupancy_percent, "%");
    }
}

static bool are_alike(const struct shape_in_run *a, const struct shape_in_run *b) {
    return are_same(&a->sizes, &b->sizes) && a->static_shared_bytes == b->static_shared_bytes &&
           a->registers == b->registers && a->local_bytes == b->local_bytes &&
           a->occupancy_percent == b->occupancy_percent;
}

char *differences_describe(struct compared_kernel *const pair[2]) {
    static const char *const names[ASPECT_COUNT] = {"grid",      "block",       "shared bytes",
                                                    "registers", "local bytes", "occupancy"};
    const struct shape_in_run *before = choose(pair[BEFORE], NULL);
    const struct shape_in_run *after = before ? choose(pair[AFTER], &before->sizes) : NULL;
    if (!after || are_alike(before, after))
        return NULL;
    char *text = NULL;
    for (int aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        struct words was = spell(before, aspect);
        struct words is = spell(after, aspect);
        if (was.text[0] && is.text[0] && strcmp(was.text, is.text) != 0)
            text = reconcat(text, text ? text : "", text ? ", " : "", names[aspect], " ", was.text,
                            " -> ", is.text, NULL);
    }
    return text;
}
