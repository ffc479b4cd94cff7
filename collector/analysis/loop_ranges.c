/* The main loop is the outermost NVTX range that repeats and holds most of the launches. */
#include "collector/analysis/loop.h"

#include "collector/analysis/timeline.h"
#include "collector/base/memory.h"

#include <ctype.h>

enum { FAMILIES_MAX = 4096, RANGES_READ_MAX = 1000000 };

/* Ranges whose names differ only in their numbers. One that overlaps the last is left out. */
struct family {
    const char *name;
    struct pass *passes;
    size_t count;
    size_t launches;
    size_t with_launches;
    size_t with_waits;
    bool has_overlaps;
};

struct counts {
    size_t launches;
    size_t waits;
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

static void add_range(struct analysis *analysis, struct family *family, const struct counts *before,
                      struct pass pass) {
    if (family->count && pass.start_ns < family->passes[family->count - 1].end_ns) {
        family->has_overlaps |= pass.end_ns > family->passes[family->count - 1].end_ns;
        return;
    }
    pass.first = timeline_find(analysis, pass.start_ns);
    pass.end = timeline_find(analysis, pass.end_ns);
    size_t launches = before[pass.end].launches - before[pass.first].launches;
    if (!launches && !family->count)
        return;
    family->launches += launches;
    family->with_launches += launches > 0;
    family->with_waits += before[pass.end].waits > before[pass.first].waits;
    *ARRAY_APPEND(family->passes, family->count) = pass;
}

static struct family *read_families(struct analysis *analysis, size_t *count) {
    struct counts *before = xcalloc(analysis->event_count + 1, sizeof *before);
    for (size_t i = 0; i < analysis->event_count; i++)
        before[i + 1] =
            (struct counts){before[i].launches + (analysis->events[i].class == OP_KERNEL),
                            before[i].waits + analysis->events[i].waits};
    struct family *families = NULL;
    struct keymap numbers = KEYMAP_OF(size_t);
    sqlite3_stmt *row = db_query(
        analysis->db,
        "SELECT * FROM (SELECT name, start_ns, start_ns + duration_ns FROM t_range"
        " WHERE process = ? AND duration_ns NOT NULL AND name NOT NULL LIMIT ?) ORDER BY start_ns",
        INTS(analysis->process, RANGES_READ_MAX), NULL);
    while (db_next(analysis->db, row)) {
        char *stem = stem_of(db_text(row, 0));
        size_t *number = *count < FAMILIES_MAX ? keymap_get(&numbers, stem, strlen(stem), NULL)
                                               : keymap_find(&numbers, stem, strlen(stem));
        if (number && !*number) {
            *ARRAY_APPEND(families, *count) = (struct family){analysis_keep(analysis, stem)};
            *number = *count;
        }
        if (number && families)
            add_range(analysis, &families[*number - 1], before,
                      (struct pass){db_int(row, 1), db_int(row, 2)});
        free(stem);
    }
    keymap_clear(&numbers, NULL);
    free(before);
    return families;
}

static bool is_better(const struct family *family, const struct family *best) {
    if (family->with_launches >= best->with_launches * MUCH_FINER)
        return family->with_waits * 2 > family->with_launches ||
               family->launches >= family->with_launches * 5;
    if (best->with_launches >= family->with_launches * MUCH_FINER)
        return best->with_waits * 2 <= best->with_launches &&
               best->launches < best->with_launches * 5;
    return family->count < best->count;
}

size_t loop_from_ranges(struct analysis *analysis) {
    size_t count = 0;
    struct family *families = read_families(analysis, &count);
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        if (families[i].with_launches >= 2 && families[i].launches > most)
            most = families[i].launches;

    struct family *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (families[i].with_launches >= 2 && families[i].launches * 5 >= most * 4 &&
            (!best || is_better(&families[i], best)))
            best = &families[i];
    size_t launches = best ? best->launches : 0;
    if (best) {
        analysis->loop = (struct loop){best->passes, best->count, best->name,
                                       .has_overlaps = best->has_overlaps};
        analysis->loop.is_cut_off =
            db_value(analysis->db,
                     "SELECT rows_until_ns NOT NULL OR EXISTS (SELECT 1 FROM t_fact WHERE key = "
                     "'dropped_ranges') OR (SELECT max(rowid) FROM t_range) > ? FROM t_process "
                     "WHERE id = ?",
                     INTS(RANGES_READ_MAX, analysis->process)) == 1;
        best->passes = NULL;
    }
    for (size_t i = 0; i < count; i++)
        free(families[i].passes);
    free(families);
    return launches;
}
