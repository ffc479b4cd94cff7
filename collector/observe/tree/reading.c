#include "collector/observe/tree/reading.h"

#include "collector/base/memory.h"
#include "collector/frameworks/frameworks.h"
#include "common/hash.h"
#include "common/urls.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGE_BYTES = 1 << 20, LARGE_MAPPING_BYTES = 8 << 20, LISTING_SHARE = 50 };

static bool is_data(const char *path) {
    static const char *const others[] = {"/dev/*", "/proc/*",   "/sys/*",     "/memfd:*", "*.so",
                                         "*.so.*", "*/locale*", "*(deleted)", NULL};
    return path[0] == '/' && !matches_any(path, others);
}

static uint32_t put_path(struct tree *tree, const char *path) {
    char shown[PATH_MAX];
    snprintf(shown, sizeof shown, "%s", path);
    urls_copy_hidden(shown, shown, strlen(shown));
    return log_put_text(&tree->log, shown);
}

uint32_t reading_name(struct tree *tree, const struct member *member, int fd) {
    char target[PATH_MAX];
    return procfs_read_link(member->pid, fd, target, sizeof target) && target[0] == '/'
               ? put_path(tree, target)
               : 0;
}

/* Negative once it is closed. */
static int64_t read_position(const struct member *member, int fd) {
    char text[256];
    return procfs_read(text, sizeof text, "%d/fdinfo/%d", member->pid, fd)
               ? procfs_field(text, "pos:")
               : -1;
}

void reading_note(struct tree *tree, struct member *member, int fd, const char *target,
                  struct open_files *files) {
    char text[256];
    struct stat status;
    files->has_endless_source |=
        matches_any(target, (const char *const[]){"/dev/zero", "/dev/*random", NULL});
    snprintf(text, sizeof text, "/proc/%d/fd/%d", member->pid, fd);
    if (!is_data(target) || lstat(text, &status) != 0 || !(status.st_mode & S_IRUSR) ||
        stat(text, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < LARGE_BYTES)
        return;
    int64_t position = read_position(member, fd);
    bool is_new;
    int64_t *before =
        keymap_get(&member->files.positions, &status.st_ino, sizeof status.st_ino, &is_new);
    files->count++;
    files->last = (struct open_file){put_path(tree, target), fd, hash_text(target)};
    if (files->last.name == member->files.open.name)
        files->chosen = files->last;
    if (is_new || position != *before) {
        files->moved = files->last;
        files->moved_count++;
    }
    *before = position;
}

void reading_choose(struct member *member, const struct open_files *files) {
    member->files.has_endless_source = files->has_endless_source;
    member->files.open = files->count == 1         ? files->last
                         : files->moved_count == 1 ? files->moved
                         : files->moved_count == 0 ? files->chosen
                                                   : (struct open_file){0};
}

/* Negative once it is closed, even if another file has taken its descriptor. That file is told by
 * a hash, which keeps its path out of the log. */
static int64_t find_position(const struct member *member, const struct open_file *file) {
    char target[PATH_MAX];
    int64_t position = read_position(member, file->fd);
    bool is_open = procfs_read_link(member->pid, file->fd, target, sizeof target) &&
                   hash_text(target) == file->path_hash;
    return is_open ? position : -1;
}

/* A step forward that is too short for the bytes is another thread's, unless the file is read in
 * jumps or over and over. */
static void note_motion(struct followed_file *followed, int64_t step, int64_t bytes) {
    followed->has_gone_back |= step < 0;
    bool has_moved = followed->has_gone_back ? step != 0 : step > bytes / 2;
    followed->motion = has_moved ? MOTION_MOVING : MOTION_STILL;
}

/* The position stands still during one long read, and with pread, but only a large file or a device
 * gives so much at once. A file that has just been closed is taken to have gone on as it was. */
static bool was_from_followed(const struct member *member, struct watched_thread *thread,
                              int64_t bytes, bool is_large) {
    struct followed_file *followed = &thread->followed;
    bool has_endless_source = member->files.has_endless_source;
    int64_t before = followed->position;
    followed->position = find_position(member, &followed->file);
    if (followed->position < 0 && before < 0)
        return false;
    /* The device may have been opened just after the last listing, and been read ever since. */
    if (has_endless_source && !thread->knew_endless_source && !followed->position &&
        thread->look->file == followed->file.name)
        thread->look->read_bytes = 0;
    thread->knew_endless_source = has_endless_source;
    bool was_moving = followed->motion == MOTION_MOVING; /* a single move may be a seek */
    if (followed->position >= 0 && before >= 0)
        note_motion(followed, followed->position - before, bytes);
    return (was_moving && followed->motion == MOTION_MOVING) ||
           (is_large && !(has_endless_source && followed->motion == MOTION_STILL));
}

/* Beside a device only the position counts, and a second long read ends where the first did. A look
 * that found bytes has read the position already. */
static bool starts_anew(const struct member *member, const struct followed_file *followed,
                        int64_t bytes) {
    const struct open_file *chosen = &member->files.open;
    return chosen->name != followed->file.name || chosen->fd != followed->file.fd ||
           followed->position < 0 ||
           (member->files.has_endless_source && !bytes &&
            find_position(member, chosen) < followed->position);
}

/* The bytes go to the last look, so they are judged by the file that was chosen then. */
bool reading_was_elsewhere(const struct member *member, struct watched_thread *thread,
                           struct task_io io) {
    const struct open_file *chosen = &member->files.open;
    struct followed_file *followed = &thread->followed;
    int64_t bytes = thread->look ? io.read_bytes - thread->io.read_bytes : 0;
    bool is_large = bytes >= LARGE_BYTES && bytes >= (io.reads - thread->io.reads) * LARGE_BYTES;
    bool is_elsewhere = false;
    if (bytes && followed->file.name)
        is_elsewhere = !was_from_followed(member, thread, bytes, is_large);
    else if (bytes && chosen->name)
        is_elsewhere = !is_large || member->files.has_endless_source;

    if (!chosen->name)
        *followed = (struct followed_file){0};
    else if (starts_anew(member, followed, bytes))
        *followed =
            (struct followed_file){.file = *chosen, .position = find_position(member, chosen)};
    return is_elsewhere;
}

/* Several files, such as a model's shards, go by the folder that they share. */
static uint32_t find_mapped(struct tree *tree, const struct member *member) {
    char found[PATH_MAX] = "";
    bool is_folder = false;
    FOR_EACH_MAPPING(mapping, member->pid) {
        bool is_shared_memory = mapping.permissions[1] == 'w' && mapping.permissions[3] == 's';
        if (mapping.end - mapping.start < LARGE_MAPPING_BYTES || mapping.permissions[2] == 'x' ||
            is_shared_memory || !is_data(mapping.path) || strcmp(found, mapping.path) == 0)
            continue;
        size_t folder = (size_t)(lbasename(mapping.path) - mapping.path);
        if (*found && (strncmp(found, mapping.path, folder) != 0 || strchr(found + folder, '/')))
            return 0;
        is_folder = *found;
        snprintf(found, sizeof found, "%.*s", is_folder ? (int)folder : PATH_MAX - 1, mapping.path);
    }
    return put_path(tree, found);
}

void reading_by_faults(struct tree *tree, struct member *member, struct look_entry *look) {
    struct file_state *files = &member->files;
    char text[128];
    char *at = text;
    procfs_read(text, sizeof text, "%d/statm", member->pid);
    int64_t bytes = 0;
    for (int field = 0; field < 3; field++) /* the third is the resident pages of files */
        bytes = strtoll(at, &at, 10) * getpagesize();
    int64_t growth = files->resident_bytes ? bytes - files->resident_bytes : 0;
    files->resident_bytes = bytes;

    /* Reading the map holds up the program's own mmap calls. */
    if (llabs(bytes - files->resident_when_listed) >= LARGE_MAPPING_BYTES &&
        look->end_ns >= files->next_listing_ns && look->step != STEP_LOAD) {
        int64_t work_ns = own_work_ns();
        files->mapped = find_mapped(tree, member);
        files->resident_when_listed = bytes;
        files->next_listing_ns = look->end_ns + pause_after(work_ns, LISTING_SHARE, 0);
    }
    if (growth > 0 && files->mapped && look->step != STEP_LOAD) {
        look->file = files->mapped;
        look->read_bytes += growth;
    }
}
