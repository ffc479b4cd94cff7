/* Marks: stretches of a thread's time whose cause is known, kept by thread and time. */
#pragma once

#include "collector/analysis/cost.h"
#include "collector/analysis/start/scene.h"

struct mark {
    struct span span;
    int64_t tid;
    enum cause cause;
    bool is_inferred;
    const char *subject;
    const char *evidence; /* NULL for the cause's own */
    int64_t stack;
    int64_t bytes;
};

/* The surest first. Within a layer, one thread's marks don't overlap. */
enum mark_layer { MARKS_OVERHEAD, MARKS_UPLOADS, MARKS_COSTS, MARKS_CALLS, MARK_LAYERS };

struct marks {
    struct mark_list {
        struct mark *items; /* by thread and time */
        size_t count;
    } layers[MARK_LAYERS];
    struct samples_by_thread samples;
};

/* Drops one that is empty, or whose times can't be right. */
void mark_list_add(struct mark_list *list, struct mark mark);

/* Sorts them, and trims those of one thread that overlap. */
void mark_list_order(struct mark_list *list);

/* Where the thread's first that ends after a moment is, or would be. */
size_t mark_list_place(const struct mark_list *list, int64_t tid, int64_t ns);
