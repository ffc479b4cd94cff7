#include "collector/ingest/kernels.h"

#include "collector/analysis/names.h"
#include "collector/analysis/quantiles.h"
#include "collector/base/memory.h"

enum { SHAPES_REMEMBERED = 100000 };

struct timing {
    int64_t first_ns;
    int64_t total_ns;
    int64_t count;
    struct quantiles warm;
};

struct kernel {
    int64_t id;
    int64_t launches;
    struct timing host;
    struct timing gpu;
    struct ordinal {
        uint32_t context;
        int64_t last;
    } * ordinals;
    size_t context_count;

    struct launch_shape last_shape;
    uint32_t last_shape_id;
    uint32_t first_shape_id;
    uint32_t first_stack;
    int64_t first_start_ns;
    bool shapes_vary;

    bool is_changed;
    struct kernel *next_changed;
};

struct shape_key {
    uint32_t kernel;
    struct launch_shape shape;
};

static void release_kernel(void *value) {
    struct kernel *kernel = value;
    quantiles_free(&kernel->host.warm);
    quantiles_free(&kernel->gpu.warm);
    free(kernel->ordinals);
}

void kernels_free(struct kernels *kernels) {
    keymap_clear(&kernels->by_name, release_kernel);
    keymap_clear(&kernels->by_id, NULL);
    keymap_clear(&kernels->shapes, NULL);
}

static struct kernel *slot_for(struct kernels *kernels, const char *name, int64_t number) {
    const int64_t nameless[] = {0, number}; /* no name starts with a NUL */
    return name ? keymap_get(&kernels->by_name, name, strlen(name), NULL)
                : keymap_get(&kernels->by_name, nameless, sizeof nameless, NULL);
}

static void set_id(struct kernels *kernels, struct kernel *kernel, int64_t id) {
    kernel->id = id;
    *(struct kernel **)keymap_get(&kernels->by_id, &id, sizeof id, NULL) = kernel;
}

struct kernel *kernels_get(struct kernels *kernels, const char *mangled_name, uint32_t symbol) {
    char *name = mangled_name[0] ? name_demangle(mangled_name) : NULL;
    struct kernel *kernel = slot_for(kernels, name, symbol);
    if (!kernel->id) {
        kernel->host.first_ns = kernel->gpu.first_ns = UNKNOWN;
        set_id(kernels, kernel,
               db_run(kernels->db, "INSERT INTO t_kernel (process, name) VALUES (?, :name)",
                      INTS(kernels->process), TEXTS(name)));
    }
    free(name);
    return kernel;
}

struct kernel *kernels_find(const struct kernels *kernels, int64_t id) {
    struct kernel **kernel = keymap_find(&kernels->by_id, &id, sizeof id);
    return kernel ? *kernel : NULL;
}

int64_t kernel_id(const struct kernel *kernel) {
    return kernel->id;
}

uint32_t kernels_shape_id(struct kernels *kernels, struct kernel *kernel,
                          const struct launch_shape *shape) {
    if (kernel->last_shape_id && memcmp(shape, &kernel->last_shape, sizeof *shape) == 0)
        return kernel->last_shape_id;
    if (keymap_count(&kernels->shapes) >= SHAPES_REMEMBERED)
        keymap_clear(&kernels->shapes, NULL);

    const struct shape_key key = {(uint32_t)kernel->id, *shape};
    if (kernels->rows_stopped && kernel->launches > 0 &&
        !keymap_find(&kernels->shapes, &key, sizeof key))
        return 0; /* no row will name it, and it is not the first's */
    uint32_t *id = keymap_get(&kernels->shapes, &key, sizeof key, NULL);
    if (!*id)
        *id = (uint32_t)db_run(
            kernels->db, "INSERT INTO t_shape VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            INTS(kernel->id, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0],
                 shape->block[1], shape->block[2], shape->shared_bytes),
            NULL);
    kernel->last_shape = *shape;
    kernel->last_shape_id = *id;
    return *id;
}

static struct ordinal *ordinal_in(struct kernel *kernel, uint32_t context) {
    for (size_t i = kernel->context_count; i-- > 0;)
        if (kernel->ordinals[i].context == context)
            return &kernel->ordinals[i];
    struct ordinal *ordinal = ARRAY_APPEND(kernel->ordinals, kernel->context_count);
    *ordinal = (struct ordinal){.context = context};
    return ordinal;
}

int64_t kernels_count(struct op *launch) {
    struct kernel *kernel = launch->kernel;
    /* A graph's nodes may be reported after launches that came later. */
    launch->first = kernel->launches++ == 0 ||
                    (launch->lane.graph && launch->start_ns < kernel->first_start_ns);
    if (launch->first) {
        kernel->shapes_vary |= kernel->launches > 1 && launch->shape != kernel->first_shape_id;
        kernel->host.first_ns = kernel->gpu.first_ns = UNKNOWN;
        kernel->first_start_ns = launch->start_ns;
        kernel->first_shape_id = launch->shape;
        kernel->first_stack = launch->stack;
    }
    kernel->shapes_vary |= launch->shape != kernel->first_shape_id;
    int64_t ordinal = ++ordinal_in(kernel, launch->lane.context)->last;
    launch->cold |= ordinal == 1 || launch->first;
    return ordinal;
}

static void add_time(struct timing *timing, const struct op *launch, int64_t ns, int weight) {
    if (ns == UNKNOWN)
        return;
    timing->total_ns += ns * weight;
    timing->count += weight;
    if (launch->first && launch->start_ns == launch->kernel->first_start_ns)
        timing->first_ns = ns;
    if (!launch->cold)
        quantiles_add(&timing->warm, ns, weight);
}

void kernels_add_times(struct kernels *kernels, const struct op *launch, int weight) {
    struct kernel *kernel = launch->kernel;
    add_time(&kernel->host, launch, launch->host_ns, weight);
    add_time(&kernel->gpu, launch, launch->gpu_ns, weight);
    if (!kernel->is_changed) {
        kernel->is_changed = true;
        kernel->next_changed = kernels->changed;
        kernels->changed = kernel;
    }
}

static int64_t warm_ns(const struct kernels *kernels, const struct timing *timing) {
    return timing->warm.count && !kernels->medians_unknown ? quantiles_median(&timing->warm)
                                                           : UNKNOWN;
}

static int64_t total_ns(const struct timing *timing) {
    return timing->count ? timing->total_ns : UNKNOWN;
}

void kernels_write(struct kernels *kernels) {
    for (struct kernel *k = kernels->changed; k; k = k->next_changed) {
        k->is_changed = false;
        db_run(kernels->db,
               "UPDATE t_kernel SET launches = ?, timed_launches = ?, first_host_ns = ?,"
               " warm_host_ns = ?, total_host_ns = ?, first_gpu_ns = ?, warm_gpu_ns = ?,"
               " total_gpu_ns = ?, first_shape = ?, shapes_vary = ?, first_stack = ? WHERE id = ?",
               INTS(k->launches, k->gpu.count, k->host.first_ns, warm_ns(kernels, &k->host),
                    total_ns(&k->host), k->gpu.first_ns, warm_ns(kernels, &k->gpu),
                    total_ns(&k->gpu), k->first_shape_id, k->shapes_vary,
                    id_or_unknown(k->first_stack), k->id),
               NULL);
    }
    kernels->changed = NULL;
}

static void take_up_totals(struct kernels *kernels) {
    sqlite3_stmt *row =
        db_query(kernels->db,
                 "SELECT id, name, launches, first_host_ns, coalesce(total_host_ns, 0),"
                 " total_host_ns IS NOT NULL, first_gpu_ns, coalesce(total_gpu_ns, 0),"
                 " coalesce(timed_launches, 0), first_shape, first_stack, shapes_vary"
                 " FROM t_kernel WHERE process = ?",
                 INTS(kernels->process), NULL);
    while (db_next(kernels->db, row)) {
        struct kernel *kernel = slot_for(kernels, db_text(row, 1), -db_int(row, 0));
        set_id(kernels, kernel, db_int(row, 0));
        kernel->launches = db_int(row, 2);
        kernel->host = (struct timing){db_int(row, 3), db_int(row, 4), db_int(row, 5)};
        kernel->gpu = (struct timing){db_int(row, 6), db_int(row, 7), db_int(row, 8)};
        kernel->first_shape_id = (uint32_t)sqlite3_column_int64(row, 9);
        kernel->first_stack = (uint32_t)sqlite3_column_int64(row, 10);
        kernel->shapes_vary = db_int(row, 11) == 1;
    }
}

static void take_up_first_shapes(struct kernels *kernels) {
    sqlite3_stmt *row = db_query(
        kernels->db, "SELECT * FROM t_shape WHERE id IN (SELECT first_shape FROM t_kernel)", NULL,
        NULL);
    while (db_next(kernels->db, row)) {
        uint32_t v[9];
        for (int column = 0; column < 9; column++)
            v[column] = (uint32_t)db_int(row, column);
        const struct shape_key key = {v[1], {{v[2], v[3], v[4]}, {v[5], v[6], v[7]}, v[8]}};
        *(uint32_t *)keymap_get(&kernels->shapes, &key, sizeof key, NULL) = v[0];
    }
}

static void take_up_launches(struct kernels *kernels) {
    sqlite3_stmt *row = db_query(kernels->db,
                                 "SELECT s.kernel, n.context, ordinal, cold, host_ns, gpu_ns"
                                 " FROM t_launch CROSS JOIN t_shape AS s ON s.id = shape"
                                 " CROSS JOIN t_lane AS n ON n.id = lane WHERE result = 0",
                                 NULL, NULL);
    while (db_next(kernels->db, row)) {
        struct kernel *kernel = kernels_find(kernels, db_int(row, 0));
        if (!kernel)
            continue;
        ordinal_in(kernel, (uint32_t)sqlite3_column_int64(row, 1))->last = db_int(row, 2);
        if (!db_int(row, 3) && db_int(row, 4) >= 0)
            quantiles_add(&kernel->host.warm, db_int(row, 4), 1);
        if (!db_int(row, 3) && db_int(row, 5) >= 0)
            quantiles_add(&kernel->gpu.warm, db_int(row, 5), 1);
    }
}

void kernels_init(struct kernels *kernels, struct db *db, int64_t process, bool rows_stopped) {
    *kernels = (struct kernels){
        .db = db,
        .process = process,
        .by_name = KEYMAP_OF(struct kernel),
        .by_id = KEYMAP_OF(struct kernel *),
        .shapes = KEYMAP_OF(uint32_t),
        .rows_stopped = rows_stopped,
        .medians_unknown = rows_stopped,
    };
    take_up_totals(kernels);
    take_up_first_shapes(kernels);
    take_up_launches(kernels);
}
