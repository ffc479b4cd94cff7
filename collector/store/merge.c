#include "collector/store/merge.h"

#include "collector/base/memory.h"
#include "collector/base/progress.h"
#include "collector/store/merge.sql.h"
#include "collector/store/plan.h"
#include "collector/store/plan.sql.h"
#include "collector/store/trace.h"
#include "collector/store/trace.sql.h"

/* Every statement has to be compiled again for each input, which for small traces is most of the
 * work. So their texts are kept here, and they are made as simple as they can be. */
struct copiers {
    struct copier {
        char *whole;
        char *by_process;
    } * items;
    size_t count;
};

struct merge {
    struct db *db;
    char *const *paths;
    size_t count;
    char **tables; /* those with ids */
    size_t table_count;
    char *shift_finder; /* gives a column for each of those */
    int64_t *shifts;    /* of their ids: a row for each input, and one more */
};

static struct copiers load_copiers(struct db *db, bool is_late) {
    struct copiers copiers = {0};
    FOR_EACH_ROW(row, sql_merge_copiers(db, is_late))
        *ARRAY_APPEND(copiers.items, copiers.count) =
            (struct copier){xstrdup(row.whole), xstrdup(row.by_process)};
    return copiers;
}

static void free_copiers(struct copiers copiers) {
    for (size_t i = 0; i < copiers.count; i++) {
        free(copiers.items[i].whole);
        free(copiers.items[i].by_process);
    }
    free(copiers.items);
}

static void load_tables(struct merge *merge) {
    FOR_EACH_ROW(row, sql_merge_numbered_tables(merge->db)) {
        char *before = merge->shift_finder;
        merge->shift_finder =
            reconcat(before, before ? before : "SELECT ", before ? ", " : "", row.next_shift, NULL);
        *ARRAY_APPEND(merge->tables, merge->table_count) = xstrdup(row.name);
    }
    merge->shifts = xcalloc((merge->count + 1) * merge->table_count, sizeof *merge->shifts);
}

static int64_t *shifts_of(const struct merge *merge, size_t input) {
    return merge->shifts + input * merge->table_count;
}

static int64_t id_shift(const struct merge *merge, size_t input, const char *table) {
    for (size_t i = 0; i < merge->table_count; i++)
        if (strcmp(merge->tables[i], table) == 0)
            return shifts_of(merge, input)[i];
    db_fail(merge->db, "%s is referred to, but is not merged", table);
    return 0;
}

/* Its parameters are $input, $shift and the names of tables. */
static sqlite3_stmt *prepare(const struct merge *merge, const char *sql, size_t input,
                             int64_t shift_ns) {
    sqlite3_stmt *statement = db_prepare(merge->db, sql);
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        const char *name = sqlite3_bind_parameter_name(statement, i) + 1;
        db_bind_int(statement, i,
                    strcmp(name, "input") == 0   ? (int64_t)input
                    : strcmp(name, "shift") == 0 ? shift_ns
                                                 : id_shift(merge, input, name));
    }
    return statement;
}

static void find_next_shifts(const struct merge *merge, size_t input) {
    sqlite3_stmt *finder = prepare(merge, merge->shift_finder, input, 0);
    while (db_next(merge->db, finder))
        for (size_t i = 0; i < merge->table_count; i++)
            shifts_of(merge, input + 1)[i] = sqlite3_column_int64(finder, (int)i);
}

static bool failed_to_write(const struct db *db) {
    int code = sqlite3_extended_errcode(db->handle);
    return code == SQLITE_FULL || code == SQLITE_IOERR_WRITE;
}

static void copy_trace(const struct merge *merge, struct copiers copiers, size_t input,
                       bool is_first_time) {
    struct db *db = merge->db;
    struct plan_of_input_row plan = sql_plan_of_input(db, (int64_t)input);
    if (is_first_time)
        memcpy(shifts_of(merge, input + 1), shifts_of(merge, input),
               merge->table_count * sizeof *merge->shifts);
    if (plan.is_needed != 1)
        return;
    trace_attach(db, merge->paths[input]);
    sql_trace_begin(db);
    for (const struct copier *each = copiers.items; each < copiers.items + copiers.count; each++)
        db_next(db, prepare(merge, plan.shift_ns == UNKNOWN ? each->by_process : each->whole, input,
                            plan.shift_ns));
    if (is_first_time)
        find_next_shifts(merge, input);
    sql_trace_commit(db);
    sql_trace_detach_source(db);
    db_blame(db, failed_to_write(db) ? "the merged trace can't be written" : merge->paths[input]);
}

static void copy_traces(const struct merge *merge) {
    struct copiers copiers = load_copiers(merge->db, false);
    for (size_t i = 0; i < merge->count && db_ok(merge->db); i++) {
        progress_step("merging trace", i, merge->count);
        copy_trace(merge, copiers, i, true);
    }
    free_copiers(copiers);
}

/* A report tells of one start, and which that is shows only once all have been merged. */
static void complete_brief(const struct merge *merge) {
    struct db *db = merge->db;
    struct copiers late = load_copiers(db, true);
    int64_t process = sql_merge_start_process(db);
    for (size_t i = 0; i < merge->count && db_ok(db); i++) {
        sql_merge_note_unread(db, id_shift(merge, i, "t_stack"), id_shift(merge, i, "t_location"),
                              merge->paths[i]);
        if (process > id_shift(merge, i, "t_process") &&
            process <= id_shift(merge, i + 1, "t_process"))
            copy_trace(merge, late, i, false);
    }
    free_copiers(late);
    sql_merge_sum_up_brief(db);
}

bool merge_traces(struct db *into, char *const *paths, size_t count, enum merge_depth depth) {
    progress_watch(into);
    sql_trace_skip_journal(into);
    sql_merge_prepare(into);
    if (depth != MERGE_EVERYTHING)
        sql_merge_only_summaries(into);
    if (depth == MERGE_BRIEF)
        sql_merge_only_brief(into);
    plan_make(into, paths, count);
    struct merge merge = {into, paths, count};
    load_tables(&merge);
    copy_traces(&merge);
    if (depth == MERGE_BRIEF)
        complete_brief(&merge);
    for (size_t i = 0; i < merge.table_count; i++)
        free(merge.tables[i]);
    free(merge.tables);
    free(merge.shift_finder);
    free(merge.shifts);
    progress_end(into);
    return db_ok(into);
}
