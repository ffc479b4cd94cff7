#include "collector/analysis/rules/phase_list.h"

#include "collector/base/memory.h"

static int by_start(const void *left, const void *right) {
    const struct timed_phases_row *a = left;
    const struct timed_phases_row *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return a->tid != b->tid ? (a->tid < b->tid ? -1 : 1) : (a->id > b->id) - (a->id < b->id);
}

/* For each phase, the next on its thread, or NULL. To free. */
static const struct timed_phases_row **link_threads(const struct phase_list *list) {
    const struct timed_phases_row **next = xcalloc(list->count, sizeof(void *));
    struct keymap later = KEYMAP_OF(void *);
    for (size_t i = list->count; i-- > 0;) {
        const struct timed_phases_row *phase = &list->phases[i];
        const struct timed_phases_row **on_thread =
            keymap_get(&later, &phase->tid, sizeof phase->tid, NULL);
        next[i] = *on_thread;
        *on_thread = phase;
    }
    keymap_clear(&later, NULL);
    return next;
}

static bool share_module(const struct timed_phases_row *a, const struct timed_phases_row *b) {
    return b && a->module != UNKNOWN && a->module == b->module;
}

/* The runtime reads a module's image just before it looks up the kernel that needs it, so a load
 * that names no kernel goes to the one that the thread's next phases in that module name. */
static int64_t kernel_of_load(const struct timed_phases_row *load,
                              const struct timed_phases_row *next,
                              const struct timed_phases_row *after_that) {
    if (next->module != UNKNOWN && next->module != load->module)
        return UNKNOWN;
    if (share_module(load, next) && next->kernel != UNKNOWN)
        return next->kernel;
    return share_module(load, after_that) ? after_that->kernel : UNKNOWN;
}

static bool is_in_launch(struct db *db, struct keymap *known, int64_t stack) {
    bool added;
    bool *answer = keymap_get(known, &stack, sizeof stack, &added);
    if (added)
        *answer = sql_is_in_launch_statement(db, stack) == 1;
    return *answer;
}

static bool has_gap(struct catalog *catalog, struct keymap *stacks,
                    const struct timed_phases_row *phase, const struct timed_phases_row *next) {
    return share_module(phase, next) && next->lead_in_ns > 0 &&
           (phase->kernel == UNKNOWN || next->kernel == UNKNOWN || phase->kernel == next->kernel) &&
           is_in_launch(catalog->db, stacks, phase->stack) &&
           is_in_launch(catalog->db, stacks, next->stack) && phase->call != UNKNOWN &&
           !strstr(name_of_call(catalog, phase->call), "Launch");
}

struct phase_list phase_list_load(struct catalog *catalog) {
    struct phase_list list = {0};
    FOR_EACH_ROW(row, sql_timed_phases(catalog->db, catalog->process)) {
        row.kind = catalog_keep(catalog, row.kind);
        *ARRAY_APPEND(list.phases, list.count) = row;
    }
    if (list.count)
        qsort(list.phases, list.count, sizeof *list.phases, by_start);
    const struct timed_phases_row **following = link_threads(&list);
    struct keymap stacks = KEYMAP_OF(bool);
    for (size_t i = 0; i < list.count; i++) {
        struct timed_phases_row *phase = &list.phases[i];
        const struct timed_phases_row *next = following[i];
        if (!next)
            continue;
        if (has_gap(catalog, &stacks, phase, next))
            *ARRAY_APPEND(list.gaps, list.gap_count) =
                (struct runtime_gap){phase->tid,   phase->end_ns, next->lead_in_ns, phase->call,
                                     next->kernel, phase->module, phase->stack};
        if (phase->kernel == UNKNOWN)
            phase->kernel = kernel_of_load(phase, next, following[next - list.phases]);
    }
    keymap_clear(&stacks, NULL);
    free(following);
    return list;
}

void phase_list_free(struct phase_list *list) {
    free(list->phases);
    free(list->gaps);
}
