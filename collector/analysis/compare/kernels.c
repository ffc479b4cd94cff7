#include "collector/analysis/compare/kernels.h"

#include "collector/analysis/compare/kernels.sql.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"

#include <math.h>

/* A kernel of one process, and what of its totals its followed shapes have not accounted for. */
struct source_kernel {
    int64_t id;
    struct compared_kernel *kernel;
    bool has_shapes;
    double launches;
    double timed_launches;
    double gpu_ns;
};

struct source_shape {
    int64_t id;
    struct compared_kernel *kernel;
    size_t place;
};

/* Both are in the order of their ids. */
struct source {
    struct source_kernel *kernels;
    size_t kernel_count;
    struct source_shape *shapes;
    size_t shape_count;
};

static int64_t or_zero(int64_t value) {
    return value == UNKNOWN ? 0 : value;
}

/* As SQL's sum() and min() do, these leave out what is unknown. No true sum overflows. */
static int64_t sum_of(int64_t a, int64_t b) {
    return a == UNKNOWN ? b : (int64_t)((uint64_t)a + (uint64_t)or_zero(b));
}

static int64_t least_of(int64_t a, int64_t b) {
    return a == UNKNOWN || (b != UNKNOWN && b < a) ? b : a;
}

static struct kernel_in_run *newest_run(struct compared_kernel *kernel) {
    return &kernel->runs[kernel->run_count - 1];
}

static struct compared_kernel *enter(struct side_kernels *side, const char *name, int64_t run) {
    struct compared_kernel *kernel = keymap_get(&side->by_name, name, strlen(name), NULL);
    if (!kernel->name) {
        kernel->name = xstrdup(name);
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers
        *ARRAY_APPEND(side->all, side->count) = kernel;
    }
    if (!kernel->run_count || newest_run(kernel)->run != run)
        *ARRAY_APPEND(kernel->runs, kernel->run_count) =
            (struct kernel_in_run){run, .gpu_ns = UNKNOWN, .too_short = UNKNOWN};
    return kernel;
}

static void read_totals(struct db *db, struct source *source, struct side_kernels *side,
                        int64_t run) {
    FOR_EACH_ROW(row, sql_compare_source_kernels(db)) {
        struct compared_kernel *kernel = enter(side, row.name, run);
        struct kernel_in_run *in_run = newest_run(kernel);
        in_run->launches = sum_of(in_run->launches, row.launches);
        in_run->warm_launches = sum_of(in_run->warm_launches, row.launches - 1);
        in_run->cold_ns = sum_of(in_run->cold_ns, row.cold_ns);
        in_run->gpu_ns = sum_of(in_run->gpu_ns, row.gpu_ns);
        in_run->too_short = least_of(in_run->too_short, row.too_short);
        *ARRAY_APPEND(source->kernels, source->kernel_count) =
            (struct source_kernel){row.id,
                                   kernel,
                                   false,
                                   (double)row.launches,
                                   row.timed_launches,
                                   row.gpu_ns == UNKNOWN ? NAN : (double)row.gpu_ns};
    }
}

static struct source_kernel *kernel_with_id(const struct source *source, int64_t id) {
    size_t at = SORTED_FIND(source->kernels, source->kernel_count, id, id);
    return at < source->kernel_count && source->kernels[at].id == id ? &source->kernels[at] : NULL;
}

static void add_shape(struct compared_kernel *kernel, struct shape_in_run shape) {
    shape.run = kernel->run_count - 1;
    *ARRAY_APPEND(kernel->shapes, kernel->shape_count) = shape;
}

static void read_shapes(struct db *db, struct source *source) {
    FOR_EACH_ROW(row, sql_compare_source_shapes(db)) {
        struct source_kernel *owner = kernel_with_id(source, row.kernel);
        if (!owner)
            continue;
        owner->has_shapes = true;
        owner->launches -= (double)or_zero(row.launches);
        owner->timed_launches -= (double)or_zero(row.timed_launches);
        owner->gpu_ns -= (double)or_zero(row.gpu_ns);
        *ARRAY_APPEND(source->shapes, source->shape_count) =
            (struct source_shape){row.shape, owner->kernel, owner->kernel->shape_count};
        add_shape(owner->kernel,
                  (struct shape_in_run){
                      {{or_zero(row.threads_x), or_zero(row.threads_y), or_zero(row.threads_z)},
                       {or_zero(row.block_x), or_zero(row.block_y), or_zero(row.block_z)},
                       or_zero(row.shared_bytes)},
                      .launches = or_zero(row.launches),
                      .weight = (double)or_zero(row.gpu_ns == UNKNOWN ? row.launches : row.gpu_ns),
                      .on_cpu = row.is_cpu == 1,
                      .has_shared_bytes = row.shared_bytes != UNKNOWN,
                      .static_shared_bytes = or_zero(row.static_shared_bytes),
                      .registers = row.registers,
                      .local_bytes = row.local_bytes,
                      .occupancy_percent = row.occupancy_percent,
                  });
    }
}

/* Of the shapes that were not followed there is only the mean, which is taken to be within 5%. */
static void add_rest(const struct source_kernel *rest) {
    double ns = rest->timed_launches != 0 ? rest->gpu_ns / rest->timed_launches : NAN;
    double reach = ns * ns / 400;
    if (rest->has_shapes && ns > 0)
        add_shape(rest->kernel, (struct shape_in_run){
                                    .launches = (int64_t)fmax(fmin(rest->launches, 1e18), 0),
                                    .is_rest = true,
                                    .on[CLOCK_GPU] = {true, false, {ns, reach, reach}, ns, reach},
                                });
}

static void read_times(struct db *db, const struct source *source) {
    FOR_EACH_ROW(row, sql_compare_source_times(db)) {
        size_t at = SORTED_FIND(source->shapes, source->shape_count, id, row.shape);
        if (at == source->shape_count || source->shapes[at].id != row.shape)
            continue;
        struct shape_in_run *shape = &source->shapes[at].kernel->shapes[source->shapes[at].place];
        shape->on[row.is_host == 1 ? CLOCK_HOST : CLOCK_GPU] =
            (struct shape_time){true,
                                row.has_modes == 1,
                                {row.ns, row.down * row.down, row.up * row.up},
                                row.mean_ns,
                                isnan(row.mean_reach) ? pow(row.up + row.skew, 2) : row.mean_reach};
    }
}

static void read_passes(struct db *db, const struct source *source) {
    FOR_EACH_ROW(row, sql_compare_source_passes(db)) {
        const struct source_kernel *owner = kernel_with_id(source, row.kernel);
        if (owner) {
            newest_run(owner->kernel)->in_pass += row.launches;
            newest_run(owner->kernel)->in_pass_reach += row.reach;
        }
    }
}

void compared_read(struct comparison *comparison, enum side side, int64_t run) {
    struct source source = {0};
    comparison->sides[side].runs++;
    read_totals(comparison->db, &source, &comparison->sides[side], run);
    read_shapes(comparison->db, &source);
    for (size_t i = 0; i < source.kernel_count; i++)
        add_rest(&source.kernels[i]);
    read_times(comparison->db, &source);
    read_passes(comparison->db, &source);
    free(source.kernels);
    free(source.shapes);
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(struct compared_kernel *const *)left)->name,
                  (*(struct compared_kernel *const *)right)->name);
}

void compared_pair(struct comparison *comparison) {
    struct side_kernels *sides = comparison->sides;
    for (int side = BEFORE; side <= AFTER; side++)
        if (sides[side].count)
            qsort(sides[side].all, sides[side].count, sizeof(struct compared_kernel *), by_name);
    for (size_t i = 0; i < sides[BEFORE].count; i++) {
        struct compared_kernel *before = sides[BEFORE].all[i];
        struct compared_kernel *after =
            keymap_find(&sides[AFTER].by_name, before->name, strlen(before->name));
        if (after && !before->pair && !after->pair) {
            before->pair = after;
            after->pair = before;
        }
    }
}

int64_t compared_launches(const struct compared_kernel *kernel) {
    int64_t launches = 0;
    for (size_t i = 0; i < kernel->run_count; i++)
        launches = sum_of(launches, kernel->runs[i].launches);
    return launches;
}

void compared_free(struct comparison *comparison) {
    for (struct side_kernels *side = comparison->sides; side <= &comparison->sides[AFTER]; side++) {
        for (size_t i = 0; i < side->count; i++) {
            free(side->all[i]->name);
            free(side->all[i]->runs);
            free(side->all[i]->shapes);
        }
        free(side->all);
        keymap_clear(&side->by_name, NULL);
    }
}
