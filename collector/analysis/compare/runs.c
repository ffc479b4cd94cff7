/* What a comparison needs from each trace. */
#include "collector/analysis/compare/kernels.h"
#include "collector/analysis/compare/runs.sql.h"
#include "collector/analysis/compare/starts.sql.h"
#include "collector/analysis/compare/tables.sql.h"
#include "collector/analysis/compare/work.sql.h"
#include "collector/base/memory.h"
#include "collector/store/presented.h"
#include "collector/store/trace.h"
#include "collector/store/trace.sql.h"

struct comparison *compare_open(struct db *db) {
    db_open(db, "", SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    sql_compare_make_tables(db);
    presented_define(db);
    struct comparison *comparison = xcalloc(1, sizeof *comparison);
    comparison->db = db;
    for (int side = BEFORE; side <= AFTER; side++)
        comparison->sides[side].by_name = KEYMAP_OF(struct compared_kernel);
    return comparison;
}

void compare_close(struct comparison *comparison) {
    compared_free(comparison);
    free(comparison);
}

static void read_start(struct db *db, struct db *trace) {
    struct compare_read_start_row start = sql_compare_read_start(trace);
    if (!start.found)
        return;
    sql_trace_begin(db);
    sql_compare_keep_start(db, start.waited_ns, start.ends_at);
    FOR_EACH_ROW(part, sql_compare_read_parts(trace))
        sql_compare_keep_part(db, part.cause, part.subject, part.ns);
    sql_trace_commit(db);
}

void compare_add_run(struct comparison *comparison, enum side side, const char *path,
                     struct db *trace) {
    struct db *db = comparison->db;
    int64_t run = sql_compare_new_run(db, side, path);
    read_start(db, trace);
    if (!db_ok(trace))
        db_fail(db, "%s: %s", path, trace->error);
    if (!db_ok(db))
        return;

    trace_attach(db, path);
    sql_trace_begin(db); /* one view of a trace that is still being written */
    sql_compare_read_totals(db);
    sql_compare_read_work(db);
    compared_read(comparison, side, run);
    sql_compare_forget_work(db);
    sql_trace_commit(db);
    sql_trace_detach_source(db);
    db_blame(db, path);
}
