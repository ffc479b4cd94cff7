#include "collector/analysis/start/unseen_waits.h"

#include "collector/analysis/timeline/sources.h"
#include "collector/base/memory.h"
#include "collector/store/timeline.sql.h"

#define UNSEEN_WAIT_NS (5 * MS_NS) /* the shortest that looks can show */

enum { WAIT_TO_REST = 20 };

static const enum mark_layer call_layers[] = {MARKS_UPLOADS, MARKS_CALLS};

/* From the thread's last call before a moment until its next. Empty if it was in one. */
static struct span between_calls(const struct marks *marks, int64_t tid, int64_t ns,
                                 struct span limits) {
    for (size_t i = 0; i < sizeof call_layers / sizeof *call_layers; i++) {
        const struct mark_list *list = &marks->layers[call_layers[i]];
        size_t next = mark_list_place(list, tid, ns);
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

/* On a busy machine, that is mostly a wait for a processor. */
static bool is_unseen(const struct look *look) {
    return !look->sightings;
}

/* Whether the thread mostly waited until a moment, and then at most slept before its next call. */
static bool waited_until(const struct thread *thread, struct span gap, int64_t ns) {
    struct span wait = {gap.start_ns, ns};
    struct span rest = {ns, gap.end_ns};
    int64_t seen_ns = span_ns(wait) - time_in_looks(thread, wait, is_unseen);
    return span_ns(wait) >= UNSEEN_WAIT_NS &&
           time_in_looks(thread, wait, is_waiting) * 2 > seen_ns &&
           span_ns(rest) - time_in_looks(thread, rest, look_ran_out) <=
               UNSEEN_WAIT_NS + span_ns(wait) / WAIT_TO_REST;
}

void unseen_waits_add(struct catalog *catalog, const struct member *member, int64_t first_pass_ns,
                      int64_t until_ns) {
    struct marks *marks = member->marks;
    struct db *db = catalog->db;
    struct event_ids launches = events_of_process(db, EVENTS_LAUNCHES, member->process);
    struct event_ids copies = events_of_process(db, EVENTS_COPIES, member->process);
    struct keymap places = KEYMAP_OF(size_t);
    struct mark_list waits = {0};
    FOR_EACH_ROW(work, sql_outlasting_work(db, launches.first, launches.end, copies.first,
                                           copies.end, until_ns, UNSEEN_WAIT_NS)) {
        struct span gap =
            between_calls(marks, work.tid, work.end_ns, (struct span){work.start_ns, until_ns});
        if (span_ns(gap) <= 0 || (work.is_copy && work.start_ns < first_pass_ns))
            continue;
        size_t *place =
            keymap_get(&places, (int64_t[]){work.tid, gap.start_ns}, sizeof(int64_t[2]), NULL);
        if (!waits.count || !*place) {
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
            wait->subject = name_of_kernel(catalog, work.kernel);
        wait->span.end_ns = max_ns(wait->span.end_ns, work.end_ns);
    }
    struct spans in_calls = waits.count ? find_time_in_calls(marks) : (struct spans){0};
    size_t kept = 0;
    for (size_t i = 0; i < waits.count; i++) {
        struct mark wait = waits.items[i];
        const struct thread *thread = member_thread(member, wait.tid);
        struct span gap = between_calls(marks, wait.tid, wait.span.end_ns,
                                        (struct span){wait.span.start_ns, until_ns});
        if (thread && thread->tid == wait.tid && waited_until(thread, gap, wait.span.end_ns) &&
            !spans_within(&in_calls, wait.span.start_ns, wait.span.end_ns))
            waits.items[kept++] = wait;
    }
    for (size_t i = 0; i < kept; i++)
        mark_list_add(&marks->layers[MARKS_CALLS], waits.items[i]);
    mark_list_order(&marks->layers[MARKS_CALLS]);
    spans_free(&in_calls);
    free(waits.items);
    keymap_clear(&places, NULL);
}

bool unseen_waits_overlap(const struct marks *marks, int64_t tid, struct span span) {
    if (!marks)
        return false;
    const struct mark_list *list = &marks->layers[MARKS_CALLS];
    for (size_t at = mark_list_place(list, tid, span.start_ns);
         at < list->count && list->items[at].tid == tid &&
         list->items[at].span.start_ns < span.end_ns;
         at++)
        if (list->items[at].is_inferred)
            return true;
    return false;
}
