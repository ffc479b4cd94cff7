#include "collector/ingest/stacks.h"

#include "collector/analysis/names.h"
#include "collector/analysis/roles.h"
#include "collector/base/memory.h"
#include "collector/ingest/symbols.h"

#include <sys/stat.h>
#include <time.h>

enum { STACKS_REMEMBERED = 20000 };

struct file {
    char *path;
    int64_t seen_unix_ns;
    bool opened;
    struct symbols *symbols;
};

struct mapping {
    uint64_t bias;
    uint64_t begin;
    uint64_t end;
    struct file *file;
};

/* One address is several frames where calls were inlined. */
struct resolved {
    size_t count;
    struct location {
        int64_t id;
        char *function;
        const char *file;
    } * locations;
};

void stacks_init(struct stacks *stacks, struct db *db) {
    *stacks = (struct stacks){
        .db = db,
        .files = KEYMAP_OF(struct file),
        .addresses = KEYMAP_OF(struct resolved),
        .stored = KEYMAP_OF(uint32_t),
    };
}

static void release_file(void *value) {
    struct file *file = value;
    symbols_close(file->symbols);
    free(file->path);
}

static void release_resolved(void *value) {
    struct resolved *resolved = value;
    for (size_t i = 0; i < resolved->count; i++)
        free(resolved->locations[i].function);
    free(resolved->locations);
}

void stacks_free(struct stacks *stacks) {
    keymap_clear(&stacks->stored, NULL);
    keymap_clear(&stacks->addresses, release_resolved);
    keymap_clear(&stacks->files, release_file);
    free(stacks->mappings);
}

void stacks_add_object(struct stacks *stacks, const struct record_object *object, int64_t unix_ns) {
    bool added;
    struct file *file = keymap_get(&stacks->files, object->text, strlen(object->text), &added);
    if (added)
        *file = (struct file){.path = xstrdup(object->text), .seen_unix_ns = unix_ns};

    for (size_t i = stacks->mapping_count; i-- > 0;) {
        struct mapping *old = &stacks->mappings[i];
        if (old->end <= object->begin || old->begin >= object->end)
            continue;
        if (old->file == file && old->bias == object->bias)
            return;
        *old = stacks->mappings[--stacks->mapping_count];
        keymap_clear(&stacks->stored, NULL); /* its addresses now mean something else */
    }
    *ARRAY_APPEND(stacks->mappings, stacks->mapping_count) =
        (struct mapping){object->bias, object->begin, object->end, file};
}

static const struct mapping *mapping_at(const struct stacks *stacks, uint64_t address) {
    for (size_t i = 0; i < stacks->mapping_count; i++)
        if (address >= stacks->mappings[i].begin && address < stacks->mappings[i].end)
            return &stacks->mappings[i];
    return NULL;
}

const char *stacks_object_at(const struct stacks *stacks, uint64_t address) {
    const struct mapping *mapping = mapping_at(stacks, address);
    return mapping && mapping->file->path[0] ? mapping->file->path : NULL;
}

/* A time in the future is a file server's clock, and no sign of a rebuild. */
static bool changed_since_seen(const struct file *file, const struct stat *status) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return status->st_mtim.tv_sec <= now.tv_sec &&
           status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec >
               file->seen_unix_ns;
}

static struct symbols *symbols_of(struct file *file) {
    struct stat status;
    if (!file->opened && stat(file->path, &status) == 0 && S_ISREG(status.st_mode) &&
        !changed_since_seen(file, &status))
        file->symbols = symbols_open(file->path);
    file->opened = true;
    return file->symbols;
}

static const struct resolved *resolve(struct stacks *stacks, struct file *file, uint64_t address) {
    bool added;
    const uint64_t key[] = {(uintptr_t)file, address};
    struct resolved *resolved = keymap_get(&stacks->addresses, key, sizeof key, &added);
    if (!added)
        return resolved;

    struct source_place places[SYMBOLS_INLINE_MAX] = {0};
    struct symbols *symbols = file ? symbols_of(file) : NULL;
    resolved->count = symbols ? symbols_resolve(symbols, address, places) : 1;
    resolved->locations = xcalloc(resolved->count, sizeof *resolved->locations);
    for (size_t i = 0; i < resolved->count; i++) {
        struct location *location = &resolved->locations[i];
        location->function = places[i].function ? name_demangle(places[i].function) : NULL;
        location->file = places[i].file;
        location->id = db_run(stacks->db,
                              "INSERT INTO t_location (function, file, object, line, address)"
                              " VALUES (:function, :file, :object, ?, ?)",
                              INTS(id_or_unknown(places[i].line), (int64_t)address),
                              TEXTS(location->function, location->file, file ? file->path : NULL));
    }
    return resolved;
}

uint32_t stacks_store(struct stacks *stacks, const uint64_t *frames, size_t count) {
    if (count == 0)
        return 0;
    if (keymap_count(&stacks->stored) >= STACKS_REMEMBERED)
        keymap_clear(&stacks->stored, NULL);
    bool added;
    uint32_t *id = keymap_get(&stacks->stored, frames, count * sizeof *frames, &added);
    if (!added)
        return *id;
    *id = (uint32_t)db_run(stacks->db, "INSERT INTO t_stack DEFAULT VALUES", NULL, NULL);

    int64_t depth = 0;
    const char *callee = NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = frames[i] - 1; /* in the call, where a return address is after it */
        const struct mapping *mapping = mapping_at(stacks, address);
        struct file *file = mapping ? mapping->file : NULL;
        const struct resolved *resolved =
            resolve(stacks, file, address - (file ? mapping->bias : 0));
        for (size_t j = 0; j < resolved->count; j++) {
            const struct location *at = &resolved->locations[j];
            struct place place = {at->function, at->file, file ? file->path : NULL};
            db_run(stacks->db, "INSERT INTO t_frame VALUES (?, ?, ?, :role)",
                   INTS(*id, depth++, at->id), TEXTS(role_of_frame(place, callee)));
            callee = at->function;
        }
    }
    return *id;
}
