#include "collector/base/trace.h"

#include "collector/base/memory.h"
#include "schema/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEADER_BYTES = 100, APPLICATION_ID_OFFSET = 68, SMALLEST_PAGE_BYTES = 512, BUSY_MS = 5000 };

/* SQLite reads ":memory:" and names that start with "file:" as more than names. */
static bool open_by_name(struct db *db, const char *path, int flags) {
    char *plain = string_format("%s%s", path[0] == '/' ? "" : "./", path);
    db_open(db, plain, flags);
    free(plain);
    return db_ok(db);
}

bool trace_create(struct db *db, const char *path) {
    if (path ? !open_by_name(db, path, SQLITE_OPEN_READWRITE)
             : !db_open(db, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE))
        return false;
    sqlite3_busy_timeout(db->handle, BUSY_MS);
    /* The trace has to outlive a crash of the program or of us, not a power cut. */
    char *marks = string_format("PRAGMA synchronous = OFF; BEGIN; PRAGMA application_id = %d;"
                                "PRAGMA user_version = %d",
                                TRACE_APPLICATION_ID, TRACE_FORMAT_VERSION);
    db_script(db, marks);
    free(marks);
    db_script(db, trace_sql);
    db_script(db, "COMMIT");
    return db_ok(db);
}

/* What is wrong with the start of the file, or NULL. */
static const char *inspect(const char *path) {
    struct stat status;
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

    if (length == 0)
        return "the file is empty";
    if (memcmp(header, "SQLite format 3", 16) != 0)
        return "it is not an accspy trace, nor any SQLite file";
    if (length < HEADER_BYTES || status.st_size % SMALLEST_PAGE_BYTES != 0)
        return "the file is damaged or cut short";
    const unsigned char *id = header + APPLICATION_ID_OFFSET;
    if (((uint32_t)id[0] << 24 | id[1] << 16 | id[2] << 8 | id[3]) != TRACE_APPLICATION_ID)
        return "it is an SQLite file, but not an accspy trace";
    return NULL;
}

bool trace_is_marked(const char *path) {
    return !inspect(path);
}

bool trace_open(struct db *db, const char *path) {
    *db = (struct db){0};
    const char *problem = inspect(path);
    if (problem) {
        db_fail(db, "%s", problem);
        return false;
    }
    if (!open_by_name(db, path, SQLITE_OPEN_READONLY))
        return false;
    sqlite3_busy_timeout(db->handle, BUSY_MS);
    int64_t version = db_value(db, "PRAGMA user_version", NULL);
    if (version > TRACE_FORMAT_VERSION)
        db_fail(db, "it has format %lld and this accspy reads up to %d; use a newer accspy",
                (long long)version, TRACE_FORMAT_VERSION);
    else if (version < 1)
        db_fail(db, "it has no valid format version");
    return db_ok(db);
}
