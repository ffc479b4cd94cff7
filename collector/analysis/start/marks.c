#include "collector/analysis/start/marks.h"

#include "collector/analysis/start/unseen_waits.h"
#include "collector/analysis/timeline/sources.h"
#include "collector/base/memory.h"
#include "collector/store/start.sql.h"
#include "collector/store/timeline.sql.h"

#define JOINED_NS (20 * US_NS) /* calls that are closer are one mark, which bounds their number */

struct reading {
    struct catalog *catalog;
    struct marks *marks;
    int64_t until_ns;
    int64_t first_pass_ns;
    bool is_uploading; /* the device has been given nothing else since it was last waited for */
    int64_t last_kernel;
};

static enum cause cause_of_call(struct reading *reading, const struct call *call) {
    bool is_early = call->start_ns < reading->first_pass_ns;
    if (call->kind == IS_COPY && is_early &&
        strcmp(name_of_call(reading->catalog, call->name), "h2d") == 0) {
        reading->is_uploading = reading->is_uploading || reading->last_kernel == UNKNOWN;
        return CAUSE_UPLOAD;
    }
    if (call->kind == IS_LAUNCH) {
        reading->is_uploading = false;
        reading->last_kernel = call->kernel;
    }
    if (call->kind == IS_WAIT && reading->is_uploading && is_early)
        return CAUSE_UPLOAD;
    return call->kind <= IS_WAIT         ? CAUSE_DEVICE_WORK
           : call->kind == IS_ALLOCATION ? CAUSE_MEMORY_POOL
                                         : CAUSE_DRIVER_SETUP;
}

static bool add_call(void *argument, const struct call *call) {
    struct reading *reading = argument;
    struct mark mark = {{call->start_ns, call->end_ns},
                        call->tid,
                        cause_of_call(reading, call),
                        .stack = call->stack};
    if (mark.cause == CAUSE_UPLOAD && call->kind == IS_COPY)
        mark.bytes = max_ns(call->size, 0);
    if (mark.cause == CAUSE_DEVICE_WORK && call->waits && reading->last_kernel != UNKNOWN)
        mark.subject = name_of_kernel(reading->catalog, reading->last_kernel);
    else if (mark.cause != CAUSE_DEVICE_WORK && mark.cause != CAUSE_UPLOAD)
        mark.subject = name_of_call(reading->catalog, call->name);
    if (call->waits)
        reading->last_kernel = UNKNOWN;

    struct mark_list *list =
        &reading->marks->layers[mark.cause == CAUSE_UPLOAD ? MARKS_UPLOADS : MARKS_CALLS];
    struct mark *last = list->count ? &list->items[list->count - 1] : NULL;
    if (list->count && last->tid == mark.tid && last->cause == mark.cause &&
        mark.span.start_ns - last->span.end_ns < JOINED_NS && span_ns(mark.span) < MS_NS) {
        last->span.end_ns = max_ns(last->span.end_ns, mark.span.end_ns);
        last->bytes += mark.bytes;
    } else {
        mark_list_add(list, mark);
    }
    return call->start_ns < reading->until_ns;
}

const struct marks *marks_of(struct scene *scene, struct member *member, int64_t until_ns) {
    if (member->marks || member->process == UNKNOWN)
        return member->marks;
    struct marks *marks = member->marks = xcalloc(1, sizeof *marks);
    struct catalog *catalog = &scene->catalog;
    struct db *db = catalog->db;
    catalog->process = member->process;
    marks->samples = samples_load(catalog);
    FOR_EACH_ROW(row, sql_overhead_of_process(db, member->process))
        mark_list_add(
            &marks->layers[MARKS_OVERHEAD],
            (struct mark){{row.start_ns, row.end_ns}, row.tid, CAUSE_PROFILER, .stack = UNKNOWN});
    FOR_EACH_ROW(row, sql_start_costs(db, member->process))
        mark_list_add(&marks->layers[MARKS_COSTS],
                      (struct mark){{row.start_ns, row.end_ns},
                                    row.tid,
                                    cause_named(row.cause),
                                    row.is_inferred == 1,
                                    catalog_keep(catalog, row.subject),
                                    catalog_keep(catalog, row.evidence),
                                    row.stack});

    int64_t first_pass_ns = sql_start_process(db, member->process).first_pass_ns;
    struct reading reading = {catalog, marks, until_ns,
                              first_pass_ns == UNKNOWN ? INT64_MAX : first_pass_ns,
                              .last_kernel = UNKNOWN};
    struct sources sources = sources_open(db, member->process);
    sources_walk(&sources, sources_bound(&sources, false), sources_bound(&sources, true), add_call,
                 &reading);
    sources_close(&sources);
    for (int layer = 0; layer < MARK_LAYERS; layer++)
        mark_list_order(&marks->layers[layer]);
    unseen_waits_add(catalog, member, reading.first_pass_ns, until_ns);
    return marks;
}

void marks_free(struct marks *marks) {
    if (!marks)
        return;
    for (int layer = 0; layer < MARK_LAYERS; layer++)
        free(marks->layers[layer].items);
    free(marks->samples.items);
    free(marks->samples.tids);
    free(marks);
}

/* The thread's first that ends after a moment, or NULL. */
static const struct mark *mark_from(const struct mark_list *list, int64_t tid, int64_t ns) {
    size_t at = mark_list_place(list, tid, ns);
    return at < list->count && list->items[at].tid == tid ? &list->items[at] : NULL;
}

static const struct mark *find(const struct marks *marks, int64_t tid, struct span *span,
                               bool with_costs) {
    for (int layer = 0; marks && layer < MARK_LAYERS; layer++) {
        const struct mark *mark = mark_from(&marks->layers[layer], tid, span->start_ns);
        if (!mark || (layer == MARKS_COSTS && mark->is_inferred && !with_costs))
            continue;
        bool holds = mark->span.start_ns <= span->start_ns;
        span->end_ns = min_ns(span->end_ns, holds ? mark->span.end_ns : mark->span.start_ns);
        if (holds)
            return mark;
    }
    return NULL;
}

static bool awaits_end_of(const struct marks *marks, int64_t tid, const struct mark *cost) {
    const struct mark *wait = mark_from(&marks->layers[MARKS_CALLS], tid, cost->span.end_ns - 1);
    return wait && wait->cause == CAUSE_DEVICE_WORK && wait->span.start_ns < cost->span.end_ns;
}

/* Some costs are no thread's, as when the driver compiles a kernel after its launch has returned.
 * A wait for the device that outlasts one was a wait for that. So were the calls before that wait,
 * such as a launch whose thread lost its processor to the compiler. */
const struct mark *marks_find(const struct marks *marks, int64_t tid, struct span *span) {
    const struct mark *mark = find(marks, tid, span, true);
    if (!mark || mark->cause != CAUSE_DEVICE_WORK)
        return mark;
    const struct mark *cost = mark_from(&marks->layers[MARKS_COSTS], UNKNOWN, span->start_ns);
    if (!cost || !awaits_end_of(marks, tid, cost))
        return mark;
    bool holds = cost->span.start_ns <= span->start_ns;
    span->end_ns = min_ns(span->end_ns, holds ? cost->span.end_ns : cost->span.start_ns);
    return holds ? cost : mark;
}

int64_t marks_inside_ns(const struct marks *marks, int64_t tid, struct span span) {
    int64_t ns = 0;
    for (struct span piece = span; piece.start_ns < span.end_ns;
         piece = (struct span){piece.end_ns, span.end_ns})
        ns += find(marks, tid, &piece, false) ? span_ns(piece) : 0;
    return ns;
}

const struct mark *marks_last_set_up(const struct marks *marks, struct span span) {
    const struct mark *last = NULL;
    for (int layer = MARKS_UPLOADS; marks && layer <= MARKS_COSTS; layer++) {
        const struct mark_list *list = &marks->layers[layer];
        for (const struct mark *mark = list->items; mark && mark < list->items + list->count;
             mark++)
            if (!mark->is_inferred && mark->span.end_ns > span.start_ns &&
                mark->span.end_ns < span.end_ns && (!last || mark->span.end_ns > last->span.end_ns))
                last = mark;
    }
    return last;
}
