#include "collector/analysis/samples.h"

#include "collector/base/memory.h"

void looks_load(struct analysis *analysis) {
    sqlite3_stmt *row =
        db_query(analysis->db,
                 "SELECT tid, start_ns, start_ns + duration_ns, samples, faults, loading, stack,"
                 " state, detail FROM t_sample WHERE process = ? ORDER BY 1, 2",
                 INTS(analysis->process), NULL);
    while (db_next(analysis->db, row)) {
        int64_t tid = db_int(row, 0);
        if (!analysis->look_count || analysis->looks[analysis->look_count - 1].tid != tid)
            *ARRAY_APPEND(analysis->sampled_tids, analysis->sampled_tid_count) = tid;
        analysis->sampled_until_ns = max_ns(analysis->sampled_until_ns, db_int(row, 2));
        *ARRAY_APPEND(analysis->looks, analysis->look_count) = (struct look){
            tid,
            db_int(row, 1),
            db_int(row, 2),
            db_int(row, 3),
            db_int(row, 4),
            db_int(row, 5),
            db_int(row, 6),
            analysis_keep(analysis, db_text(row, 7)),
            analysis_keep(analysis, db_text(row, 8)),
        };
    }
}

const struct look *looks_from(const struct analysis *analysis, int64_t tid, int64_t ns) {
    size_t low = 0;
    for (size_t high = analysis->look_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct look *look = &analysis->looks[middle];
        if (look->tid < tid || (look->tid == tid && look->end_ns <= ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low < analysis->look_count && analysis->looks[low].tid == tid ? &analysis->looks[low]
                                                                         : NULL;
}

const struct look *looks_at(const struct analysis *analysis, int64_t tid, int64_t ns) {
    const struct look *look = looks_from(analysis, tid, ns);
    return look && look->start_ns <= ns ? look : NULL;
}

const struct look *looks_step(const struct analysis *analysis, const struct look *look, int step) {
    size_t index = (size_t)(look - analysis->looks) + (size_t)step;
    return index < analysis->look_count && analysis->looks[index].tid == look->tid
               ? &analysis->looks[index]
               : NULL;
}

bool look_is(const struct look *look, const char *state) {
    return look && look->state && strcmp(look->state, state) == 0;
}
