#include "collector/ingest/intervals.h"

#include "collector/base/memory.h"

static void insert_range(struct store *store, struct open_range *range, int64_t end_ns) {
    char *name = range->text + strcspn(range->text, "\n");
    if (*name)
        *name++ = '\0';
    bool is_open = end_ns == UNKNOWN;
    db_run(store->db, "INSERT INTO t_range VALUES (?, ?, :name, nullif(:domain, ''), ?, ?, ?)",
           INTS(store->process, range->tid, range->start_ns,
                is_open                    ? UNKNOWN
                : end_ns > range->start_ns ? end_ns - range->start_ns
                                           : 0,
                is_open ? range->key : UNKNOWN),
           TEXTS(name, range->text));
    free(range->text);
}

void intervals_flush(struct intervals *intervals) {
    for (size_t i = 0; i < intervals->count; i++)
        insert_range(intervals->store, &intervals->held[i], UNKNOWN);
    intervals->count = 0;
}

void intervals_begin(struct intervals *intervals, uint32_t tid,
                     const struct record_interval *record, int64_t start_ns, uint32_t stack) {
    struct store *store = intervals->store;
    if (intervals->count == RANGES_HELD_MAX)
        intervals_flush(intervals);
    if (record->head.id == INTERVAL_RANGE && store_has_room(store, start_ns))
        intervals->held[intervals->count++] =
            (struct open_range){(int64_t)record->key, start_ns, tid, xstrdup(record->text)};
    else if (record->head.id == INTERVAL_COMPILE || record->head.id == INTERVAL_LIBRARY_LOAD)
        db_run(store->db, "INSERT INTO t_host_call VALUES (?, ?, :kind, :name, ?, NULL, 0, ?, ?)",
               INTS(store->process, tid, start_ns, id_or_unknown(stack), (int64_t)record->key),
               TEXTS(record->head.id == INTERVAL_COMPILE ? "compile" : "load", record->text));
}

/* A key is used again. So an older row whose end was lost must be given up with the newest. */
void intervals_end(struct intervals *intervals, const struct record_interval *record,
                   int64_t end_ns) {
    struct db *db = intervals->store->db;
    if (record->head.id != INTERVAL_RANGE) {
        db_run(db,
               "UPDATE t_host_call SET open_key = NULL, ends_at_lookup = ?3, duration_ns = CASE"
               " WHEN rowid = (SELECT max(rowid) FROM t_host_call WHERE open_key = ?1)"
               " THEN max(?2 - start_ns, 0) END WHERE open_key = ?1",
               INTS((int64_t)record->key, end_ns, record->head.flags & END_AT_LOOKUP), NULL);
        return;
    }
    for (size_t i = intervals->count; i-- > 0;) {
        struct open_range *range = &intervals->held[i];
        if (range->key != (int64_t)record->key)
            continue;
        insert_range(intervals->store, range, end_ns);
        memmove(range, range + 1, (--intervals->count - i) * sizeof *range);
        return;
    }
    db_run(db,
           "UPDATE t_range SET open_key = NULL, duration_ns = CASE"
           " WHEN rowid = (SELECT max(rowid) FROM t_range WHERE open_key = ?1)"
           " THEN max(?2 - start_ns, 0) END WHERE open_key = ?1",
           INTS((int64_t)record->key, end_ns), NULL);
}
