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
    bool shapes_vary;

    bool is_changed;
    struct kernel *next_changed;
};

void kernels_init(struct kernels *kernels, struct db *db, int64_t process) {
    *kernels = (struct kernels){db, process, KEYMAP_OF(struct kernel), KEYMAP_OF(uint32_t), NULL};
}

static void release_kernel(void *value) {
    struct kernel *kernel = value;
    quantiles_free(&kernel->host.warm);
    quantiles_free(&kernel->gpu.warm);
    free(kernel->ordinals);
}

void kernels_free(struct kernels *kernels) {
    keymap_clear(&kernels->by_name, release_kernel);
    keymap_clear(&kernels->shapes, NULL);
}

struct kernel *kernels_get(struct kernels *kernels, const char *mangled_name, uint32_t symbol) {
    char *name = mangled_name[0] ? name_demangle(mangled_name) : NULL;
    const uint32_t nameless[] = {0, symbol}; /* no name starts with a NUL */
    bool added;
    struct kernel *kernel = name ? keymap_get(&kernels->by_name, name, strlen(name), &added)
                                 : keymap_get(&kernels->by_name, nameless, sizeof nameless, &added);
    if (added) {
        kernel->host.first_ns = kernel->gpu.first_ns = UNKNOWN;
        kernel->id = db_run(kernels->db, "INSERT INTO t_kernel (process, name) VALUES (?, :name)",
                            INTS(kernels->process), TEXTS(name));
    }
    free(name);
    return kernel;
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

    const struct {
        uint32_t kernel;
        struct launch_shape shape;
    } key = {(uint32_t)kernel->id, *shape};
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
    launch->first = kernel->launches++ == 0;
    if (launch->first) {
        kernel->first_shape_id = launch->shape;
        kernel->first_stack = launch->stack;
    }
    kernel->shapes_vary |= launch->shape != kernel->first_shape_id;
    int64_t ordinal = ++ordinal_in(kernel, launch->lane.context)->last;
    launch->cold |= ordinal == 1;
    return ordinal;
}

static void add_time(struct timing *timing, const struct op *launch, int64_t ns, int weight) {
    if (ns == UNKNOWN)
        return;
    timing->total_ns += ns * weight;
    timing->count += weight;
    if (launch->first)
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

static int64_t warm_ns(const struct timing *timing) {
    return timing->warm.count ? quantiles_median(&timing->warm) : UNKNOWN;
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
               INTS(k->launches, k->gpu.count, k->host.first_ns, warm_ns(&k->host),
                    total_ns(&k->host), k->gpu.first_ns, warm_ns(&k->gpu), total_ns(&k->gpu),
                    k->first_shape_id, k->shapes_vary, id_or_unknown(k->first_stack), k->id),
               NULL);
    }
    kernels->changed = NULL;
}
