#include "collector/analysis/passes/ranges.h"

#include "collector/base/memory.h"
#include "collector/store/timeline.sql.h"

#include <ctype.h>

enum { FAMILIES_MAX = 4096, EMPTY_PASSES_KEPT = 10000 };

/* Ranges whose names differ only in their numbers. One that overlaps the last is left out. */
struct family {
    struct loop loop;
    int64_t end_ns;
    int64_t with_launches; /* that were kept */
    int64_t with_work;     /* those, and the ones in folds */
    int64_t with_waits;
};

struct counts {
    int64_t launches;
    int64_t waits;
};

static char *stem_of(const char *name) {
    char *stem = xstrdup(name);
    char *to = stem;
    for (const char *from = name; *from; from++)
        if (!isdigit((unsigned char)*from))
            *to++ = *from;
        else if (!isdigit((unsigned char)from[1]))
            *to++ = '#';
    *to = '\0';
    return stem;
}

/* `before` has the counts of all the calls before each index. */
static void add_range(const struct timeline *timeline, const struct counts *before,
                      struct family *family, struct span span) {
    struct loop *loop = &family->loop;
    if (loop->total && span.start_ns < family->end_ns) {
        loop->has_more |= span.end_ns > family->end_ns;
        return;
    }
    struct pass pass = {span, loop->total + 1, 0, timeline_find(timeline, span.start_ns),
                        timeline_find(timeline, span.end_ns)};
    int64_t launches = before[pass.end].launches - before[pass.first].launches;
    bool is_whole = timeline_is_whole(timeline, span);
    if (!launches && is_whole && !loop->total)
        return;
    loop->total++;
    loop->launches += launches;
    family->end_ns = span.end_ns;
    family->with_launches += launches > 0;
    family->with_work += launches > 0 || (!is_whole && span.start_ns < timeline->cut_off_ns);
    family->with_waits += before[pass.end].waits > before[pass.first].waits;
    if (!loop->count || pass.first < pass.end || (is_whole && loop->count < EMPTY_PASSES_KEPT))
        *ARRAY_APPEND(loop->passes, loop->count) = pass;
}

static struct family *read_families(struct catalog *catalog, const struct timeline *timeline,
                                    size_t from, size_t *count) {
    struct counts *before = xcalloc(timeline->call_count + 1, sizeof *before);
    struct family *families = NULL;
    struct keymap numbers = KEYMAP_OF(size_t);
    FOR_EACH_ROW(range, sql_ranges_of_process(catalog->db, catalog->process)) {
        if (from && range.start_ns <= timeline->calls[from - 1].start_ns)
            continue;
        for (size_t i = 0; !families && i < timeline->call_count; i++)
            before[i + 1] = (struct counts){before[i].launches +
                                                timeline_weight(timeline, timeline->calls[i].key),
                                            before[i].waits + timeline->calls[i].waits};
        char *stem = stem_of(range.name);
        size_t *number = *count < FAMILIES_MAX ? keymap_get(&numbers, stem, strlen(stem), NULL)
                                               : keymap_find(&numbers, stem, strlen(stem));
        if (number && !*number) {
            *ARRAY_APPEND(families, *count) =
                (struct family){{.range_name = catalog_keep(catalog, stem)}};
            *number = *count;
        }
        if (number && families)
            add_range(timeline, before, &families[*number - 1],
                      (struct span){range.start_ns, range.end_ns});
        free(stem);
    }
    keymap_clear(&numbers, NULL);
    free(before);
    return families;
}

static bool does_real_work(const struct family *family) {
    return family->with_waits * 2 > family->with_launches ||
           family->loop.launches >= family->with_launches * RICH_KERNELS;
}

static bool is_better(const struct family *family, const struct family *best) {
    if (family->with_work >= best->with_work * MUCH_FINER)
        return does_real_work(family);
    if (best->with_work >= family->with_work * MUCH_FINER)
        return !does_real_work(best);
    return family->loop.total < best->loop.total;
}

struct loop loop_from_ranges(struct catalog *catalog, const struct timeline *timeline,
                             size_t from) {
    size_t count = 0;
    struct family *families = read_families(catalog, timeline, from, &count);
    int64_t most = 0;
    for (size_t i = 0; i < count; i++)
        if (families[i].with_launches >= 2)
            most = max_ns(most, families[i].loop.launches);

    struct family *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (families[i].with_launches >= 2 && families[i].loop.launches * 5 >= most * 4 &&
            (!best || is_better(&families[i], best)))
            best = &families[i];
    struct loop loop = best ? best->loop : (struct loop){0};
    loop.has_more |= timeline_is_cut_off(timeline) || timeline->dropped_ranges;
    for (size_t i = 0; i < count; i++)
        if (&families[i] != best)
            free(families[i].loop.passes);
    free(families);
    return loop;
}

void ranges_visit(struct catalog *catalog, const struct loop *loop,
                  void (*visit)(void *argument, struct pass pass), void *argument) {
    struct pass last = {.span.end_ns = loop->passes[0].span.start_ns};
    FOR_EACH_ROW(range, sql_ranges_of_process(catalog->db, catalog->process)) {
        char *stem = stem_of(range.name);
        if (range.start_ns >= last.span.end_ns && strcmp(stem, loop->range_name) == 0) {
            last = (struct pass){{range.start_ns, range.end_ns}, last.number + 1};
            visit(argument, last);
        }
        free(stem);
    }
}
