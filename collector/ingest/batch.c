#include "collector/ingest/batch.h"

#include <string.h>

static sqlite3_stmt *prepare_insert(struct batch *batch, int rows) {
    sqlite3_str *sql = sqlite3_str_new(batch->db->handle);
    sqlite3_str_appendf(sql, "INSERT INTO %s VALUES ", batch->table);
    for (int row = 0; row < rows; row++) {
        sqlite3_str_appendall(sql, row ? ",(NULL" : "(NULL");
        for (int column = 0; column < batch->columns; column++)
            sqlite3_str_appendall(sql, ",?");
        sqlite3_str_appendall(sql, ")");
    }
    char *text = sqlite3_str_finish(sql);
    if (!text)
        db_fail(batch->db, "out of memory");
    sqlite3_stmt *statement = db_query(batch->db, text, NULL, NULL);
    sqlite3_free(text);
    return statement;
}

static void insert(struct batch *batch, sqlite3_stmt *statement, const int64_t *values, int rows) {
    for (int i = 0; statement && i < rows * batch->columns; i++)
        db_bind_int(statement, i + 1, values[i]);
    db_next(batch->db, statement);
}

int64_t batch_add(struct batch *batch, const int64_t *values) {
    memcpy(&batch->values[(size_t)batch->rows * batch->columns], values,
           batch->columns * sizeof *values);
    if (++batch->rows == BATCH_ROWS) {
        if (!batch->insert_full)
            batch->insert_full = prepare_insert(batch, BATCH_ROWS);
        insert(batch, batch->insert_full, batch->values, BATCH_ROWS);
        batch->rows = 0;
    }
    return ++batch->last_id;
}

void batch_flush(struct batch *batch) {
    sqlite3_stmt *insert_one = batch->rows ? prepare_insert(batch, 1) : NULL;
    for (int row = 0; row < batch->rows; row++)
        insert(batch, insert_one, &batch->values[(size_t)row * batch->columns], 1);
    batch->rows = 0;
}
