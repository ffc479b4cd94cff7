#include "collector/ingest/checkpoint.h"

#include "collector/base/memory.h"

#define DAMAGED "its record of unfinished work is damaged, or from another version of accspy"

struct scalars {
    int64_t lost_records;
    uint64_t newest_ticks;
    uint32_t spool_is_damaged;
    uint32_t commits;
    uint32_t uncorrelated[OP_KIND_END];
};

void checkpoint_start(struct db *db) {
    db_script(db, "CREATE TABLE IF NOT EXISTS r_checkpoint (name TEXT UNIQUE, data BLOB)");
}

bool checkpoint_exists(struct db *db) {
    return db_value(db, "SELECT 1 FROM sqlite_master WHERE name = 'r_checkpoint'", NULL) == 1;
}

void checkpoint_drop(struct db *db) {
    db_forget_statements(db);
    db_script(db, "DROP TABLE r_checkpoint; PRAGMA incremental_vacuum");
}

static void put(struct db *db, const char *name, const void *data, size_t bytes) {
    db_run_with_blob(db, "REPLACE INTO r_checkpoint VALUES (?, ?)", name, data, bytes);
}

/* Returns a copy of up to `most` elements, to free, or NULL if there is none. */
static void *get(struct db *db, const char *name, size_t element_bytes, size_t most,
                 size_t *count) {
    sqlite3_stmt *row =
        db_query(db, "SELECT data FROM r_checkpoint WHERE name = :name", NULL, TEXTS(name));
    *count = 0;
    if (!db_next(db, row))
        return NULL;
    const void *data = sqlite3_column_blob(row, 0);
    size_t bytes = (size_t)sqlite3_column_bytes(row, 0);
    void *copy = NULL;
    if (bytes % element_bytes != 0 || bytes / element_bytes > most) {
        db_fail(db, DAMAGED);
    } else if (bytes > 0) {
        copy = xmemdup(data, bytes, bytes);
        *count = bytes / element_bytes;
    }
    sqlite3_reset(row);
    return copy;
}

static bool get_into(struct db *db, const char *name, void *into, size_t element_bytes,
                     size_t most) {
    size_t count;
    void *data = get(db, name, element_bytes, most, &count);
    if (data)
        memcpy(into, data, count * element_bytes);
    free(data);
    return count > 0;
}

bool checkpoint_read_timebase(struct db *db, struct timebase *timebase) {
    return get_into(db, "timebase", timebase, sizeof *timebase, 1);
}

/* Definitions are named with a "#", and can be read again with no effect on the trace. */
void checkpoint_ingest(void *context, uint32_t tid, const union record *record) {
    struct ingest *ingest = context;
    const struct record_head *head = &record->head;
    char name[48];
    switch (head->type) {
    case RECORD_STREAM_END:
        snprintf(name, sizeof name, "#%d %u", RECORD_STREAM, head->id);
        db_run(ingest->db, "DELETE FROM r_checkpoint WHERE name = :name", NULL, TEXTS(name));
        break;
    case RECORD_OBJECT:
        snprintf(name, sizeof name, "#@%llx",
                 (unsigned long long)((const struct record_object *)record)->begin);
        put(ingest->db, name, record, head->words * 8U);
        break;
    case RECORD_TIMING:
        snprintf(name, sizeof name, "#%d %u", head->type, head->flags);
        put(ingest->db, name, record, head->words * 8U);
        break;
    case RECORD_RESOURCES:
        snprintf(name, sizeof name, "#%d %u %d", head->type, head->id,
                 ((const struct record_resources *)record)->device);
        put(ingest->db, name, record, head->words * 8U);
        break;
    case RECORD_DEVICE:
    case RECORD_CALL_NAME:
    case RECORD_MODULE:
    case RECORD_SYMBOL:
    case RECORD_STREAM:
    case RECORD_SCRIPT_PLACE:
        snprintf(name, sizeof name, "#%d %u", head->type, head->id);
        put(ingest->db, name, record, head->words * 8U);
        break;
    default:
        break;
    }
    ingest_record(ingest, tid, record);
}

static void replay_definitions(struct ingest *ingest, union record *record) {
    sqlite3_stmt *row =
        db_query(ingest->db, "SELECT data FROM r_checkpoint WHERE name GLOB '#*' ORDER BY rowid",
                 NULL, NULL);
    while (db_next(ingest->db, row)) {
        const unsigned char *data = sqlite3_column_blob(row, 0);
        size_t bytes = (size_t)sqlite3_column_bytes(row, 0);
        if (!data || !record_size_is_valid(data[0], bytes)) {
            db_fail(ingest->db, DAMAGED);
            return;
        }
        memcpy(record->bytes, data, bytes);
        record->bytes[bytes] = '\0';
        record->head.words = (uint16_t)(bytes / 8);
        ingest_record(ingest, 0, record);
    }
}

void checkpoint_load(struct ingest *ingest, struct reader *reader) {
    struct db *db = ingest->db;
    replay_definitions(ingest, &reader->record);
    get_into(db, "copy totals", ingest->store.copy_totals, sizeof ingest->store.copy_totals, 1);
    get_into(db, "cursors", reader->cursors, sizeof *reader->cursors, SPOOL_CHUNKS_MAX);
    reader_resume(reader);

    struct scalars scalars = {0};
    get_into(db, "scalars", &scalars, sizeof scalars, 1);
    ingest->join.lost_records = scalars.lost_records;
    reader->newest_ticks = scalars.newest_ticks;
    /* With commits missing, as when the WAL was deleted, so are the chunks that they freed. */
    reader->damaged |=
        scalars.spool_is_damaged || scalars.commits < atomic_load(&reader->spool->commits);
    for (int kind = 0; kind < OP_KIND_END; kind++)
        ingest->join.uncorrelated[kind] = scalars.uncorrelated[kind];

    size_t count;
    struct join_item *items = get(db, "waiting", sizeof *items, SIZE_MAX, &count);
    if (items && !join_load(&ingest->join, items, count))
        db_fail(db, DAMAGED);
    free(items);
}

void checkpoint_save(struct ingest *ingest, const struct reader *reader) {
    struct db *db = ingest->db;
    size_t count;
    struct join_item *items = join_save(&ingest->join, &count);
    put(db, "waiting", items, count * sizeof *items);
    free(items);

    struct scalars scalars = {ingest->join.lost_records, reader->newest_ticks, reader->damaged,
                              reader->commits + 1};
    for (int kind = 0; kind < OP_KIND_END; kind++)
        scalars.uncorrelated[kind] = ingest->join.uncorrelated[kind];
    put(db, "scalars", &scalars, sizeof scalars);
    put(db, "timebase", &ingest->timebase, sizeof ingest->timebase);
    put(db, "copy totals", ingest->store.copy_totals, sizeof ingest->store.copy_totals);

    uint32_t used = reader->chunk_count;
    while (used > 1 && !reader->cursors[used - 1].offset)
        used--;
    put(db, "cursors", reader->cursors, used * sizeof *reader->cursors);
}
