#include "collector/analysis/start/mark_list.h"

#include "collector/analysis/timeline/sources.h"
#include "collector/base/memory.h"

void mark_list_add(struct mark_list *list, struct mark mark) {
    if (time_is_plausible(mark.span.start_ns) && time_is_plausible(mark.span.end_ns) &&
        span_ns(mark.span) > 0)
        *ARRAY_APPEND(list->items, list->count) = mark;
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

void mark_list_order(struct mark_list *list) {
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

size_t mark_list_place(const struct mark_list *list, int64_t tid, int64_t ns) {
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
