#include "collector/store/trace.h"

#include "collector/base/memory.h"
#include "collector/store/migration.h"
#include "collector/store/trace.sql.h"
#include "common/files.h"
#include "schema/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOREIGN "it is an SQLite file, but not an accspy trace"

enum { HEADER_BYTES = 100, APPLICATION_ID_OFFSET = 68, SMALLEST_PAGE_BYTES = 512, BUSY_MS = 5000 };

/* Some cluster file systems refuse locks. Asked before SQLite opens the file, as closing any
 * descriptor of it would drop SQLite's locks. */
static bool locks_work(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    bool works = fcntl(fd, F_GETLK, &(struct flock){.l_type = F_RDLCK}) == 0;
    close(fd);
    return works;
}

static char *make_uri(const char *path, const char *mode) {
    char *escaped = xmalloc(strlen(path) * 3 + 1);
    char *to = escaped;
    for (const char *from = path; *from; from++)
        to += sprintf(to, strchr("%?#", *from) ? "%%%02x" : "%c", *from);
    *to = '\0';
    char *uri = string_format("file:%s%s?mode=%s&vfs=%s", path[0] == '/' ? "//" : "./", escaped,
                              mode, locks_work(path) ? "unix" : "unix-none");
    free(escaped);
    return uri;
}

static bool open_by_name(struct db *db, const char *path, bool to_write) {
    char *uri = make_uri(path, to_write ? "rw" : "ro");
    db_open(db, uri,
            SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | (to_write ? SQLITE_OPEN_NOFOLLOW : 0));
    free(uri);
    if (db_ok(db))
        sqlite3_busy_timeout(db->handle, BUSY_MS);
    return db_ok(db);
}

void trace_require_process(struct db *db) {
    if (sql_trace_process_count(db) == 0)
        db_fail(db, "nothing has been written to it yet");
}

static bool check_format(struct db *db) {
    int64_t version = sql_trace_format(db);
    if (sql_trace_application(db) != TRACE_APPLICATION_ID)
        db_fail(db, FOREIGN);
    else if (version > TRACE_FORMAT_VERSION)
        db_fail(db, "it has format %lld and this accspy reads up to %d; use a newer accspy",
                (long long)version, TRACE_FORMAT_VERSION);
    else if (version < 1)
        db_fail(db, "it has no valid format version");
    return db_ok(db);
}

static bool is_older(struct db *db) {
    return sql_trace_format(db) < TRACE_FORMAT_VERSION && db_ok(db);
}

static bool create_schema(struct db *db) {
    char *marks = string_format("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                TRACE_APPLICATION_ID, TRACE_FORMAT_VERSION);
    sql_trace_begin_schema(db);
    db_script(db, marks);
    free(marks);
    db_script(db, trace_sql);
    sql_trace_commit(db);
    return db_ok(db);
}

static bool open_temporary(struct db *db) {
    return db_open(db, "", SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) &&
           create_schema(db);
}

/* Opens a temporary trace of today's format with all that an older one holds. */
static bool open_migrated(struct db *db, const char *path) {
    char *uri = make_uri(path, "ro");
    if (open_temporary(db)) {
        sqlite3_busy_timeout(db->handle, BUSY_MS);
        migration_copy(db, uri);
    }
    free(uri);
    return db_ok(db);
}

/* Replaces all that a schema of `db` holds, in one transaction, and closes `from`. */
static void overwrite(struct db *db, const char *schema, struct db *from) {
    if (!db_ok(from))
        db_fail(db, "%s", from->error);
    if (db_ok(db)) {
        sqlite3_backup *copy = sqlite3_backup_init(db->handle, schema, from->handle, "main");
        int code = copy ? sqlite3_backup_step(copy, -1) : sqlite3_errcode(db->handle);
        sqlite3_backup_finish(copy);
        if (code != SQLITE_DONE)
            db_fail(db, "%s", sqlite3_errstr(code));
    }
    db_close(from);
}

/* What is attached takes on the refusal of links with which `db` was opened for writing. */
void trace_attach(struct db *db, const char *path) {
    char *real_path = realpath(path, NULL);
    char *uri = make_uri(real_path ? real_path : path, "ro");
    sql_trace_attach_source(db, uri);
    free(uri);
    free(real_path);
    if (sql_trace_source_format(db) == TRACE_FORMAT_VERSION || !db_ok(db))
        return;
    sql_trace_detach_source(db);
    sql_trace_attach_source(db, ""); /* a temporary file */
    struct db migrated;
    open_migrated(&migrated, path);
    overwrite(db, "source", &migrated);
}

/* The trace has to outlive a crash of the program or of us, not a power cut. */
static bool open_for_writing(struct db *db, const char *path) {
    if (open_by_name(db, path, true))
        sql_trace_skip_syncing(db);
    return db_ok(db);
}

bool trace_open_to_write(struct db *db, const char *path) {
    if (!path)
        return open_temporary(db);
    if (!open_for_writing(db, path))
        return false;
    if (sql_trace_is_blank(db) == 1)
        return create_schema(db);
    if (!check_format(db) || !is_older(db))
        return db_ok(db);

    db_close(db);
    struct db migrated;
    open_migrated(&migrated, path);
    open_for_writing(db, path);
    overwrite(db, "main", &migrated);
    return db_ok(db);
}

void trace_copy(struct db *db, const char *path) {
    struct db original;
    trace_open(&original, path);
    overwrite(db, "main", &original);
}

/* WAL needs locks, and memory that every reader shares. With no locks, SQLite just declines. */
void trace_allow_readers(struct db *db, const char *path) {
    if (file_system_of(path) != FILE_SYSTEM_SHARED)
        sql_trace_use_wal(db);
}

static void replace_with_copy(struct db *db, const char *path) {
    char *copy = concat(path, ".XXXXXX", NULL);
    int fd = mkstemp(copy);
    if (fd < 0)
        db_fail(db, "cannot create a file beside it: %s", strerror(errno));
    else
        close(fd);
    sql_trace_write_copy(db, copy);

    static const char *const suffixes[] = {"-wal", "-shm"};
    for (size_t i = 0; db_ok(db) && i < sizeof suffixes / sizeof *suffixes; i++) {
        char *side = concat(path, suffixes[i], NULL);
        unlink(side);
        free(side);
    }
    if (db_ok(db) && rename(copy, path) != 0)
        db_fail(db, "cannot replace it: %s", strerror(errno));
    if (!db_ok(db) && fd >= 0)
        unlink(copy);
    free(copy);
}

bool trace_seal(struct db *db, const char *path, int64_t most_bytes) {
    db_forget_statements(db);
    if (!db_ok(db))
        return false;
    sqlite3_busy_timeout(db->handle, 0);
    int code = sqlite3_exec(db->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    if (code == SQLITE_OK)
        return true;
    if (code != SQLITE_BUSY)
        db_fail_from_sqlite(db);
    sql_trace_apply_wal(db);
    if (!db_ok(db) || sql_trace_bytes(db) > most_bytes)
        return false;
    replace_with_copy(db, path);
    return db_ok(db);
}

static bool has_only_zeros(const unsigned char header[HEADER_BYTES]) {
    return !header[0] && memcmp(header, header + 1, HEADER_BYTES - 1) == 0;
}

/* What is wrong with the start of the file, or NULL. */
static const char *inspect(const char *path, enum trace_likeness *likeness) {
    struct stat status;
    *likeness = TRACE_UNLIKE;
    if (stat(path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return strerror(errno);
    unsigned char header[HEADER_BYTES] = {0};
    ssize_t length = read(fd, header, sizeof header);
    close(fd);

    const unsigned char *id = header + APPLICATION_ID_OFFSET;
    bool is_ours =
        ((uint32_t)id[0] << 24 | id[1] << 16 | id[2] << 8 | id[3]) == TRACE_APPLICATION_ID;
    if (has_only_zeros(header))
        return length == 0 ? "the file is empty" : "the file is damaged: it starts with zeros";
    if (memcmp(header, "SQLite format 3", 16) != 0)
        return "it is not an accspy trace, nor any SQLite file";
    if (length < HEADER_BYTES)
        return "the file is damaged or cut short";
    *likeness = is_ours ? TRACE_MARKED : TRACE_FOREIGN;
    if (!is_ours)
        return FOREIGN;
    if (status.st_size % SMALLEST_PAGE_BYTES == 0)
        return NULL;
    *likeness = TRACE_CUT_SHORT;
    return "the file is damaged or cut short";
}

enum trace_likeness trace_recognise(const char *path) {
    enum trace_likeness likeness;
    inspect(path, &likeness);
    return likeness;
}

bool trace_open_as_it_is(struct db *db, const char *path) {
    *db = (struct db){0};
    enum trace_likeness likeness;
    const char *problem = inspect(path, &likeness);
    if (problem) {
        db_fail(db, "%s", problem);
        return false;
    }
    return open_by_name(db, path, false) && check_format(db);
}

bool trace_open(struct db *db, const char *path) {
    if (!trace_open_as_it_is(db, path) || !is_older(db))
        return db_ok(db);
    db_close(db);
    return open_migrated(db, path);
}
