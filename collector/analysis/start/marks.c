#include "collector/analysis/start/marks.h"

#include "collector/analysis/timeline/sources.h"
#include "collector/base/memory.h"
#include "collector/store/start.sql.h"
#include "collector/store/timeline.sql.h"

#define JOINED_NS (20 * US_NS) /* calls that are closer are one mark, which bounds their number */
#define UNSEEN_WAIT_NS (5 * MS_NS) /* the shortest that looks can show */

enum { WAIT_TO_REST = 20 };

static const enum mark_layer call_layers[] = {MARKS_UPLOADS, MARKS_CALLS};

struct reading {
    struct catalog *catalog;
    struct marks *marks;
    int64_t until_ns;
    int64_t first_pass_ns;
    bool is_uploading; /* the device has been given nothing else since it was last waited for */
    int64_t last_kernel;
};

static void add(struct mark_list *list, struct mark mark) {
    if (time_is_plausible(mark.span.start_ns) && time_is_plausible(mark.span.end_ns) &&
        span_ns(mark.span) > 0)
        *ARRAY_APPEND(list->items, list->count) = mark;
}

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
        add(list, mark);
    }
    return call->start_ns < reading->until_ns;
}

static int by_thread_and_time(const void *left, const void *right) {
    const struct mark *a = left;
    const struct mark *b = right;
    if (a->tid != b->tid)
        return a->tid < b->tid ? -1 : 1;
    return a->span.start_ns != b->span.start_ns
               ? (a->span.start_ns < b->span.start_ns ? -1 : 1)
               : (a->span.end_ns < b->span.end_ns) - (a->span.end_ns > b->span.end_ns);
}

static void put_in_order(struct mark_list *list) {
    if (!list->count)
        return;
    qsort(list->items, list->count, sizeof *list->items, by_thread_and_time);
    size_t last = 0;
    for (size_t i = 1; i < list->count; i++) {
        struct mark mark = list->items[i];
        if (mark.tid == list->items[last].tid)
            mark.span.start_ns = max_ns(mark.span.start_ns, list->items[last].span.end_ns);
        if (span_ns(mark.span) > 0)
            list->items[++last] = mark;
    }
    list->count = last + 1;
}

/* Where the thread's first that ends after a moment is, or would be. */
static size_t place_of(const struct mark_list *list, int64_t tid, int64_t ns) {
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct mark *mark = &list->items[middle];
        if (mark->tid < tid || (mark->tid == tid && mark->span.end_ns <= ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* From the thread's last call before a moment until its next. Empty if it was in one. */
static struct span between_calls(const struct marks *marks, int64_t tid, int64_t ns,
                                 struct span limits) {
    for (size_t i = 0; i < sizeof call_layers / sizeof *call_layers; i++) {
        const struct mark_list *list = &marks->layers[call_layers[i]];
        size_t next = place_of(list, tid, ns);
        if (next < list->count && list->items[next].tid == tid)
            limits.end_ns = min_ns(limits.end_ns, list->items[next].span.start_ns);
        if (next && list->items[next - 1].tid == tid)
            limits.start_ns = max_ns(limits.start_ns, list->items[next - 1].span.end_ns);
    }
    return limits.end_ns < ns ? (struct span){ns, ns} : limits;
}

/* On any thread. */
static struct spans find_time_in_calls(const struct marks *marks) {
    struct spans spans = {0};
    for (size_t i = 0; i < sizeof call_layers / sizeof *call_layers; i++) {
        const struct mark_list *list = &marks->layers[call_layers[i]];
        for (size_t at = 0; at < list->count; at++)
            spans_add(&spans, list->items[at].span.start_ns, list->items[at].span.end_ns);
    }
    return spans;
}

static int64_t time_in_looks(const struct thread *thread, struct span span,
                             bool (*counts)(const struct look *look)) {
    int64_t ns = 0;
    for (const struct look *look = thread_look_before(thread, span.end_ns);
         look && look->span.end_ns > span.start_ns; look = look == thread->looks ? NULL : look - 1)
        if (counts(look))
            ns +=
                min_ns(look->span.end_ns, span.end_ns) - max_ns(look->span.start_ns, span.start_ns);
    return ns;
}

static bool is_waiting(const struct look *look) {
    return look_awaits(look) || look->state == LOOK_ASLEEP;
}

/* Whether the thread mostly waited until a moment, and then at most slept before its next call. */
static bool waited_until(const struct thread *thread, struct span gap, int64_t ns) {
    struct span wait = {gap.start_ns, ns};
    struct span rest = {ns, gap.end_ns};
    return span_ns(wait) >= UNSEEN_WAIT_NS &&
           time_in_looks(thread, wait, is_waiting) * 2 > span_ns(wait) &&
           span_ns(rest) - time_in_looks(thread, rest, look_ran_out) <=
               UNSEEN_WAIT_NS + span_ns(wait) / WAIT_TO_REST;
}

/* A thread that polls an event, or waits for a callback, waits for the device in no call. If
 * another thread made calls meanwhile, it may have waited for that one instead. */
static void add_unseen_waits(const struct reading *reading, const struct member *member) {
    struct db *db = reading->catalog->db;
    struct event_ids launches = events_of_process(db, EVENTS_LAUNCHES, member->process);
    struct event_ids copies = events_of_process(db, EVENTS_COPIES, member->process);
    struct keymap places = KEYMAP_OF(size_t);
    struct mark_list waits = {0};
    FOR_EACH_ROW(work, sql_outlasting_work(db, launches.first, launches.end, copies.first,
                                           copies.end, reading->until_ns, UNSEEN_WAIT_NS)) {
        struct span gap = between_calls(reading->marks, work.tid, work.end_ns,
                                        (struct span){work.start_ns, reading->until_ns});
        if (span_ns(gap) <= 0 || (work.is_copy && work.start_ns < reading->first_pass_ns))
            continue;
        size_t *place =
            keymap_get(&places, (int64_t[]){work.tid, gap.start_ns}, sizeof(int64_t[2]), NULL);
        if (!*place) {
            *ARRAY_APPEND(waits.items, waits.count) = (struct mark){
                {gap.start_ns, gap.start_ns},
                work.tid,
                CAUSE_DEVICE_WORK,
                true,
                .evidence = "the thread waited, in no accelerator call, until the device was done",
                .stack = UNKNOWN};
            *place = waits.count;
        }
        struct mark *wait = &waits.items[*place - 1];
        if (work.end_ns > wait->span.end_ns && work.kernel != UNKNOWN)
            wait->subject = name_of_kernel(reading->catalog, work.kernel);
        wait->span.end_ns = max_ns(wait->span.end_ns, work.end_ns);
    }
    struct spans in_calls = waits.count ? find_time_in_calls(reading->marks) : (struct spans){0};
    size_t kept = 0;
    for (size_t i = 0; i < waits.count; i++) {
        struct mark wait = waits.items[i];
        const struct thread *thread = member_thread(member, wait.tid);
        struct span gap = between_calls(reading->marks, wait.tid, wait.span.end_ns,
                                        (struct span){wait.span.start_ns, reading->until_ns});
        if (thread && thread->tid == wait.tid && waited_until(thread, gap, wait.span.end_ns) &&
            !spans_within(&in_calls, wait.span.start_ns, wait.span.end_ns))
            waits.items[kept++] = wait;
    }
    for (size_t i = 0; i < kept; i++)
        add(&reading->marks->layers[MARKS_CALLS], waits.items[i]);
    put_in_order(&reading->marks->layers[MARKS_CALLS]);
    spans_free(&in_calls);
    free(waits.items);
    keymap_clear(&places, NULL);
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
        add(&marks->layers[MARKS_OVERHEAD],
            (struct mark){{row.start_ns, row.end_ns}, row.tid, CAUSE_PROFILER, .stack = UNKNOWN});
    FOR_EACH_ROW(row, sql_start_costs(db, member->process))
        add(&marks->layers[MARKS_COSTS], (struct mark){{row.start_ns, row.end_ns},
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
        put_in_order(&marks->layers[layer]);
    add_unseen_waits(&reading, member);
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
    size_t at = place_of(list, tid, ns);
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

/* Some costs are no thread's, as when the driver compiles a kernel after its launch has returned.
 * A wait for the device that outlasts one was a wait for that. */
const struct mark *marks_find(const struct marks *marks, int64_t tid, struct span *span) {
    const struct mark *mark = find(marks, tid, span, true);
    if (!mark || mark->cause != CAUSE_DEVICE_WORK)
        return mark;
    const struct mark *cost = mark_from(&marks->layers[MARKS_COSTS], UNKNOWN, span->start_ns);
    if (!cost || cost->span.end_ns > mark->span.end_ns)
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

bool marks_have_unseen_wait(const struct marks *marks, int64_t tid, struct span span) {
    if (!marks)
        return false;
    const struct mark_list *list = &marks->layers[MARKS_CALLS];
    for (size_t at = place_of(list, tid, span.start_ns);
         at < list->count && list->items[at].tid == tid &&
         list->items[at].span.start_ns < span.end_ns;
         at++)
        if (list->items[at].is_inferred)
            return true;
    return false;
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
