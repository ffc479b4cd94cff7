#include "collector/analysis/timeline/timeline.h"

#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "collector/store/catalog.sql.h"
#include "collector/store/timeline.sql.h"

size_t timeline_find(const struct timeline *timeline, int64_t ns) {
    return SORTED_FIND(timeline->calls, timeline->call_count, start_ns, ns);
}

size_t timeline_folds_before(const struct timeline *timeline, size_t index) {
    size_t count = 0;
    while (count < timeline->fold_count && timeline->folds[count].at <= index)
        count++;
    return count;
}

void timeline_walk(const struct timeline *timeline, int64_t from_ns,
                   bool (*visit)(void *argument, const struct call *call), void *argument) {
    const struct blocks *blocks = &timeline->blocks;
    size_t first = SORTED_FIND(blocks->items, blocks->count, span.end_ns, from_ns);
    if (first < blocks->count)
        sources_walk(timeline->sources, blocks->items[first].from,
                     blocks->items[blocks->count - 1].to, visit, argument);
}

struct id_range timeline_launches_around(const struct timeline *timeline, int64_t ns,
                                         int64_t before, int64_t after) {
    int64_t first = timeline->first_row.ids[EVENTS_LAUNCHES];
    int64_t last = timeline->end_row.ids[EVENTS_LAUNCHES] - 1;
    int64_t low = first - 1;
    for (int64_t high = last; low < high;) {
        int64_t middle = (low + high + 1) / 2;
        if (events_row_from(timeline->sources->db, EVENTS_LAUNCHES, middle).start_ns < ns)
            low = middle;
        else
            high = middle - 1;
    }
    return (struct id_range){max_ns(low - before, first), min_ns(low + after, last)};
}

bool timeline_is_whole(const struct timeline *timeline, struct span span) {
    size_t next =
        SORTED_FIND(timeline->folds, timeline->fold_count, span.end_ns, span.start_ns + 1);
    return span.end_ns <= timeline->cut_off_ns &&
           (next == timeline->fold_count || timeline->folds[next].span.start_ns >= span.end_ns);
}

int64_t timeline_launches(const struct timeline *timeline, size_t from, bool with_folds) {
    int64_t launches = 0;
    for (size_t i = from; i < timeline->call_count; i++)
        launches +=
            timeline->calls[i].is_trial ? 0 : timeline_weight(timeline, timeline->calls[i].key);
    for (size_t i = timeline_folds_before(timeline, from); with_folds && i < timeline->fold_count;
         i++)
        launches += timeline->folds[i].is_trial ? 0 : timeline->folds[i].launches;
    return launches;
}

int64_t timeline_span_net_ns(struct timeline *timeline, struct span span) {
    return span_ns(span) - spans_within(&timeline->overhead, span.start_ns, span.end_ns);
}

int64_t timeline_net_ns(struct timeline *timeline, const struct call *call) {
    return timeline_span_net_ns(timeline, (struct span){call->start_ns, call->end_ns});
}

static void load_calls(struct timeline *timeline, struct sources *sources) {
    const struct block *blocks = timeline->blocks.items;
    for (size_t first = 0, end; first < timeline->blocks.count; first = end + 1) {
        for (end = first; end < timeline->blocks.count && !blocks[end].is_fold;)
            end++;
        sources_read(sources, blocks[first].from, blocks[end - 1].to, &timeline->calls,
                     &timeline->call_count);
    }
    size_t in_order = 1;
    while (in_order < timeline->call_count &&
           timeline->calls[in_order - 1].start_ns <= timeline->calls[in_order].start_ns)
        in_order++;
    if (in_order < timeline->call_count)
        qsort(timeline->calls, timeline->call_count, sizeof *timeline->calls,
              sorted_by_first_value);
    timeline->call_count = timeline_find(timeline, timeline->cut_off_ns);
    timeline->keys = sources->keys;
    timeline->key_count = sources->key_count;
}

/* The kernels that no call launched by itself are the graphs'. */
static void weigh_graphs(struct timeline *timeline, struct catalog *catalog) {
    int64_t *calls = xcalloc(timeline->key_count + 1, sizeof *calls);
    for (size_t i = 0; i < timeline->call_count; i++)
        calls[timeline->calls[i].key]++;
    for (size_t at = 0; at < timeline->blocks.count; at++) {
        const struct block *block = &timeline->blocks.items[at];
        for (size_t i = 0; block->is_fold && i < block->tally_count; i++)
            calls[block->tallies[i].key] += block->tallies[i].calls;
    }
    int64_t graphs = 0;
    int64_t kernels = 0;
    for (size_t key = 0; key < timeline->key_count; key++)
        if (timeline->keys[key].kind == IS_LAUNCH)
            *(timeline->keys[key].name == UNKNOWN ? &kernels : &graphs) += calls[key];
    free(calls);
    timeline->graph_launches =
        graphs && !timeline_is_cut_off(timeline)
            ? max_ns((sql_kernels_launched(catalog->db, catalog->process) - kernels) / graphs, 1)
            : 1;
}

/* A fold lasts from the start of the kept call before it to that of the kept call after it. */
static void place_folds(struct timeline *timeline) {
    for (size_t i = 0; i < timeline->blocks.count; i++) {
        const struct block *block = &timeline->blocks.items[i];
        if (!block->is_fold)
            continue;
        size_t next = timeline_find(timeline, block->span.end_ns + 1);
        struct fold fold = {block->span, timeline_find(timeline, block->span.start_ns + 1), block};
        if (next < timeline->call_count)
            fold.span.end_ns = timeline->calls[next].start_ns;
        for (const struct tally *tally = block->tallies;
             tally < block->tallies + block->tally_count; tally++)
            fold.launches += timeline_weight(timeline, (uint32_t)tally->key) * tally->calls;
        *ARRAY_APPEND(timeline->folds, timeline->fold_count) = fold;
    }
}

/* A call's host time has had the profiler's work within it taken off. Its span needs that back. */
static void load_overhead(struct timeline *timeline, struct catalog *catalog) {
    enum { THREADS_PASSED_MAX = 64 };
    FOR_EACH_ROW(work, sql_overhead_of_process(catalog->db, catalog->process)) {
        spans_add(&timeline->overhead, work.start_ns, work.end_ns);
        size_t after = timeline_find(timeline, work.start_ns);
        for (size_t i = after; i-- > 0 && after - i < THREADS_PASSED_MAX;) {
            struct call *call = &timeline->calls[i];
            if (call->tid != work.tid)
                continue;
            if (work.start_ns + US_NS < call->end_ns)
                call->end_ns += work.end_ns - work.start_ns;
            break;
        }
    }
}

struct timeline timeline_load(struct catalog *catalog, struct sources *sources,
                              struct blocks blocks) {
    struct process_for_analysis_row process =
        sql_process_for_analysis(catalog->db, catalog->process);
    struct timeline timeline = {
        .origin_ns = max_ns(process.origin_ns, 0),
        .first_call_ns = process.first_call_ns,
        .cut_off_ns = process.rows_until_ns == UNKNOWN ? INT64_MAX : process.rows_until_ns,
        .jit_traced = process.jit_traced == 1,
        .dropped_ranges = process.dropped_ranges == 1,
        .sources = sources,
        .first_row = sources_bound(sources, false),
        .end_row = sources_bound(sources, true),
        .blocks = blocks,
        .samples = samples_load(catalog),
    };
    load_calls(&timeline, sources);
    weigh_graphs(&timeline, catalog);
    place_folds(&timeline);
    load_overhead(&timeline, catalog);
    debug_log("timeline", "process %lld has %zu calls that are kept, %zu folds and %zu samples",
              (long long)catalog->process, timeline.call_count, timeline.fold_count,
              timeline.samples.count);
    return timeline;
}

void timeline_free(struct timeline *timeline) {
    free(timeline->calls);
    free(timeline->folds);
    blocks_free(&timeline->blocks);
    free(timeline->samples.items);
    free(timeline->samples.tids);
    spans_free(&timeline->overhead);
}

/* The system counts such a wait once it is over, and so with the look after. */
int64_t timeline_queued_ns(const struct timeline *timeline, size_t call, struct span span) {
    const struct samples_by_thread *samples = &timeline->samples;
    int64_t tid = call < timeline->call_count ? timeline->calls[call].tid : UNKNOWN;
    int64_t ns = 0;
    for (const struct sample *sample = sample_from(samples, tid, span.start_ns);
         sample && sample->start_ns < span.end_ns; sample = sample_step(samples, sample, 1))
        ns += max_ns(sample->queued_ns, 0);
    return ns;
}
