#include "collector/base/db.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void db_fail(struct db *db, const char *format, ...) {
    if (!db_ok(db))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(db->error, sizeof db->error, format, arguments);
    va_end(arguments);
}

void db_blame(struct db *db, const char *path) {
    char cause[sizeof db->error];
    memcpy(cause, db->error, sizeof cause);
    db->error[0] = '\0';
    if (cause[0])
        db_fail(db, "%s: %s", path, cause);
}

void db_fail_from_sqlite(struct db *db) {
    int code = sqlite3_errcode(db->handle) & 0xff;
    int cause = sqlite3_system_errno(db->handle);
    if (code == SQLITE_CORRUPT)
        db_fail(db, "the file is damaged or cut short");
    else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        db_fail(db, "%s: %s", sqlite3_errmsg(db->handle), strerror(cause));
    else
        db_fail(db, "%s", sqlite3_errmsg(db->handle));
}

/* SQLite would take a lock around each allocation, only to count the bytes. */
static void configure(void) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

bool db_open(struct db *db, const char *path, int flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    *db =
        (struct db){.statements = KEYMAP_OF(sqlite3_stmt *), .queries = KEYMAP_OF(struct prepared)};
    if (sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        db_fail_from_sqlite(db);
    return db_ok(db);
}

static void finalize(void *statement) {
    sqlite3_finalize(*(sqlite3_stmt **)statement);
}

void prepared_forget_row(struct prepared *prepared) {
    while (prepared->copy_count)
        sqlite3_value_free(prepared->copies[--prepared->copy_count]);
    free(prepared->copies);
    prepared->copies = NULL;
}

static void release_prepared(void *value) {
    struct prepared *prepared = value;
    sqlite3_finalize(prepared->statement);
    prepared_forget_row(prepared);
    free(prepared->places);
}

void db_forget_statements(struct db *db) {
    keymap_clear(&db->queries, release_prepared);
    keymap_clear(&db->statements, finalize);
}

void db_close(struct db *db) {
    db_forget_statements(db);
    sqlite3_close(db->handle);
    db->handle = NULL;
}

void db_script(struct db *db, const char *sql) {
    if (db_ok(db) && sqlite3_exec(db->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
        db_fail_from_sqlite(db);
}

int db_bind_int(sqlite3_stmt *statement, int index, int64_t value) {
    return value == UNKNOWN ? sqlite3_bind_null(statement, index)
                            : sqlite3_bind_int64(statement, index, value);
}

sqlite3_stmt *db_prepare(struct db *db, const char *sql) {
    if (!db_ok(db))
        return NULL;
    sqlite3_stmt **statement = keymap_get(&db->statements, sql, strlen(sql), NULL);
    if (!*statement && sqlite3_prepare_v2(db->handle, sql, -1, statement, NULL) != SQLITE_OK)
        db_fail_from_sqlite(db);
    return *statement;
}

bool db_next(struct db *db, sqlite3_stmt *statement) {
    if (!db_ok(db))
        return false;
    int code = sqlite3_step(statement);
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        db_fail_from_sqlite(db);
    sqlite3_reset(statement);
    return false;
}
