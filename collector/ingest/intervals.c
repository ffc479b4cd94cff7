#include "collector/ingest/intervals.h"

#include "collector/base/memory.h"

static void begin_range(struct store *store, uint32_t tid, const struct record_interval *record,
                        int64_t start_ns) {
    if (!store_has_room(store, start_ns))
        return;
    size_t length = strcspn(record->text, "\n");
    char *domain = xstrndup(record->text, length);
    db_run(store->db, "INSERT INTO t_range VALUES (?, ?, :name, nullif(:domain, ''), ?, NULL, ?)",
           INTS(store->process, tid, start_ns, (int64_t)record->key),
           TEXTS(record->text + length + (record->text[length] != '\0'), domain));
    free(domain);
}

void intervals_begin(struct store *store, uint32_t tid, const struct record_interval *record,
                     int64_t start_ns, uint32_t stack) {
    if (record->head.id == INTERVAL_RANGE)
        begin_range(store, tid, record, start_ns);
    else if (record->head.id < INTERVAL_KIND_END)
        db_run(store->db, "INSERT INTO t_host_call VALUES (?, ?, :kind, :name, ?, NULL, 0, ?, ?)",
               INTS(store->process, tid, start_ns, id_or_unknown(stack), (int64_t)record->key),
               TEXTS(record->head.id == INTERVAL_COMPILE ? "compile" : "load", record->text));
}

/* A key is used again. So an older row whose end was lost must be given up with the newest. */
void intervals_end(struct store *store, const struct record_interval *record, int64_t end_ns) {
    if (record->head.id != INTERVAL_RANGE)
        db_run(store->db,
               "UPDATE t_host_call SET open_key = NULL, ends_at_lookup = ?3, duration_ns = CASE"
               " WHEN rowid = (SELECT max(rowid) FROM t_host_call WHERE open_key = ?1)"
               " THEN max(?2 - start_ns, 0) END WHERE open_key = ?1",
               INTS((int64_t)record->key, end_ns, record->head.flags & END_AT_LOOKUP), NULL);
    else
        db_run(store->db,
               "UPDATE t_range SET open_key = NULL, duration_ns = CASE"
               " WHEN rowid = (SELECT max(rowid) FROM t_range WHERE open_key = ?1)"
               " THEN max(?2 - start_ns, 0) END WHERE open_key = ?1",
               INTS((int64_t)record->key, end_ns), NULL);
}
