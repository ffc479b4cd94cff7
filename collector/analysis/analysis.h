/* What the steps that explain one process's cold start share. */
#pragma once

#include "collector/analysis/spans.h"
#include "collector/base/db.h"

enum op_class { OP_KERNEL, OP_TRANSFER, OP_WAIT, OP_ALLOCATE, OP_RELEASE, OP_TIMER, OP_OTHER };

/* A call as the analysis sees it. Ids that are missing are UNKNOWN. */
struct event {
    int64_t start_ns;
    int64_t end_ns;
    int64_t tid;
    int64_t kernel;
    int64_t name; /* of the call, or of a copy's direction */
    int64_t size; /* a launch's shape, or the bytes */
    int64_t stack;
    uint32_t key; /* from 0, and the same for calls that do the same thing */
    enum op_class class;
    bool waits;       /* it may wait for the device */
    bool is_pageable; /* of a copy */
    bool is_trial;    /* part of autotuning */
};

struct cost {
    const char *cause;
    const char *scope;
    const char *subject; /* the library, compiler or memory that it is about, or NULL */
    char *evidence;
    bool is_inferred;
    bool is_gap;      /* host time between calls, which the device's work may have hidden */
    bool is_idle;     /* a wait for something that could not be seen */
    bool reads_image; /* which takes longer if that is PTX */
    int64_t tid;
    int64_t start_ns;
    int64_t end_ns;
    int64_t duration_ns; /* less than its span, if it is an excess or held the profiler's work */
    int64_t kernel;
    int64_t module;
    int64_t stack;
    int64_t samples;
    int64_t wall_ns;
    int64_t amount; /* for the advice: bytes, in the cause's own sense */
    size_t pass;    /* from 1, or 0 */
};

/* What a thread was found doing, as in t_sample. */
struct look {
    int64_t tid;
    int64_t start_ns;
    int64_t end_ns;
    int64_t samples;
    int64_t faults;
    int64_t loading;
    int64_t stack;
    const char *state;
    const char *detail;
};

struct pass {
    int64_t start_ns;
    int64_t end_ns;
    int64_t overhead_ns;
    int64_t cold_ns;
    size_t first; /* its events, of which there are none past the horizon */
    size_t end;
};

struct loop {
    struct pass *passes;
    size_t count;
    const char *range_name; /* NULL if it was found from the launches */
    bool is_main;           /* it has most of the launches */
    bool first_is_warm_up;  /* pass 1 is a call of its own, from another line */
    size_t reference;       /* a typical steady pass, from 0 */
    int64_t steady_ns;      /* what that takes */
    int64_t slowest_usual_ns;
    int64_t between_ns;         /* from the end of a steady pass to the start of the next */
    size_t steady_from;         /* from 1, or 0 if it never settles */
    const struct event *anchor; /* by which the view finds the later passes */
    size_t anchor_stride;
    int64_t anchor_lead; /* -1 if a pass begins just after its anchor */
    size_t calls_in_pass;
    size_t stored;     /* the passes before those */
    bool has_overlaps; /* ranges that overlapped a pass were left out */
    bool is_cut_off;   /* it goes on past the horizon */
};

struct analysis {
    struct db *db;
    int64_t process;
    bool jit_traced;
    struct keymap strings;
    struct keymap stack_facts;
    struct keymap spots;

    struct event *events; /* by start */
    size_t event_count;
    size_t key_count;
    int64_t horizon_ns; /* later calls are not read */

    struct look *looks; /* by thread and start */
    size_t look_count;
    int64_t *sampled_tids;
    size_t sampled_tid_count;
    int64_t sampled_until_ns;

    struct spans overhead;
    struct spans measured; /* by a phase or a cost, on any thread */
    struct spans busy;     /* those two, and the calls */

    struct cost *costs;
    size_t cost_count;
    struct loop loop;
};

static inline const char *analysis_keep(struct analysis *analysis, const char *text) {
    return text ? keymap_intern(&analysis->strings, text) : NULL;
}

static inline int64_t pass_net_ns(const struct pass *pass) {
    return pass->end_ns - pass->start_ns - pass->overhead_ns;
}

static inline int64_t min_ns(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_ns(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#define US_NS INT64_C(1000)
#define MS_NS INT64_C(1000000)
