#include "collector/ingest/merge.h"

#include "collector/base/memory.h"
#include "collector/base/trace.h"

/* Builds, from the schema itself, the statement that copies one table. t_offset says how far each
 * table's ids move, and the statement's parameter how far the clock does. */
static const char copy_statements_sql[] =
    "SELECT t.name, 'INSERT INTO main.' || t.name || ' SELECT ' || ("
    "  SELECT group_concat(expression, ', ') FROM ("
    "    SELECT '\"' || c.name || '\"' || CASE"
    "      WHEN c.name = 'id' THEN ' + ' || (SELECT shift FROM t_offset WHERE name = t.name)"
    "      WHEN k.\"table\" IS NOT NULL"
    "        THEN ' + ' || (SELECT shift FROM t_offset WHERE name = k.\"table\")"
    "      WHEN c.name = 'start_ns' OR c.name GLOB '*_until_ns' THEN ' + ?1'"
    "      ELSE '' END AS expression"
    "    FROM pragma_table_info(t.name, 'main') AS c"
    "    LEFT JOIN pragma_foreign_key_list(t.name, 'main') AS k ON k.\"from\" = c.name"
    "    ORDER BY c.cid)"
    ") || ' FROM source.' || t.name"
    " FROM main.sqlite_master AS t WHERE t.type = 'table'";

static const char offset_statements_sql[] =
    "SELECT 'REPLACE INTO t_offset SELECT ''' || t.name || ''', coalesce(max(id), 0) FROM main.'"
    " || t.name FROM main.sqlite_master AS t, pragma_table_info(t.name, 'main') AS c"
    " WHERE t.type = 'table' AND c.name = 'id'";

static bool holds_single_events(const char *table) {
    return !strcmp(table, "t_launch") || !strcmp(table, "t_copy") || !strcmp(table, "t_call") ||
           !strcmp(table, "t_sample");
}

/* Not kept among the prepared statements, as each trace's differ. */
static void run_once(struct db *db, const char *sql, int64_t parameter) {
    sqlite3_stmt *statement = NULL;
    if (db_ok(db) && sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL) != SQLITE_OK)
        db_fail_from_sqlite(db);
    if (sqlite3_bind_parameter_count(statement) > 0)
        db_bind_int(statement, 1, parameter);
    db_next(db, statement);
    sqlite3_finalize(statement);
}

static void copy_trace(struct db *db, const char *path, int64_t shift_ns, enum merge_depth depth) {
    trace_attach(db, path);
    db_script(db, "BEGIN");
    for (sqlite3_stmt *row = db_query(db, offset_statements_sql, NULL, NULL); db_next(db, row);)
        run_once(db, db_text(row, 0), 0);
    for (sqlite3_stmt *row = db_query(db, copy_statements_sql, NULL, NULL); db_next(db, row);)
        if (depth == MERGE_EVERYTHING || !holds_single_events(db_text(row, 0)))
            run_once(db, db_text(row, 1), shift_ns);
    db_script(db, "COMMIT; DETACH source");
}

/* The time of day at the trace's zero. UNKNOWN on failure. */
static int64_t read_origin(struct db *into, const char *path) {
    struct db source;
    trace_open(&source, path);
    int64_t origin_ns =
        db_value(&source, "SELECT min(started_unix_ns - start_ns) FROM t_process", NULL);
    if (origin_ns < 0)
        db_fail(&source, "nothing has been written to it yet");
    if (!db_ok(&source))
        db_fail(into, "%s: %s", path, source.error);
    db_close(&source);
    return origin_ns;
}

bool merge_traces(struct db *into, char *const *paths, size_t count, enum merge_depth depth) {
    int64_t *origins_ns = xcalloc(count, sizeof *origins_ns);
    int64_t earliest_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        origins_ns[i] = read_origin(into, paths[i]);
        if (origins_ns[i] >= 0 && origins_ns[i] < earliest_ns)
            earliest_ns = origins_ns[i];
    }

    db_script(into, "CREATE TEMP TABLE t_offset (name TEXT PRIMARY KEY, shift INTEGER)");
    for (size_t i = 0; i < count && db_ok(into); i++) {
        copy_trace(into, paths[i], origins_ns[i] - earliest_ns, depth);
        db_blame(into, paths[i]);
    }
    free(origins_ns);
    return db_ok(into);
}
