#include "collector/cli/plan/caches.h"

#include "collector/base/memory.h"
#include "collector/cli/caches.h"
#include "collector/cli/plan/tree.h"
#include "collector/cli/plan/trust.h"
#include "collector/present/json/json.h"
#include "common/hash.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>
#include <wchar.h>

/* Python reads only UTF-8 here, and has a lone surrogate for each other byte of a path. */
static char *spell_for_python(const char *json) {
    size_t left = strlen(json);
    char *spelled = xmalloc(left * strlen("\\udcff") + 1);
    char *to = spelled;
    for (size_t bytes; left; json += bytes, left -= bytes) {
        bytes = mbrlen(json, left, &(mbstate_t){0});
        if (bytes <= 4) {
            to = mempcpy(to, json, bytes);
        } else {
            bytes = 1;
            to += sprintf(to, "\\udc%02x", (unsigned char)*json);
        }
    }
    *to = '\0';
    return spelled;
}

/* Triton's: {"child_paths": {NAME: PATH}}, where each path is of a file beside the index. */
static enum tree_answer mend_index(struct tree_entry entry, void *pattern) {
    const char *name = lbasename(entry.path);
    if (!S_ISREG(entry.status->st_mode) || fnmatch(pattern, name, 0) != 0)
        return TREE_GO_ON;
    json_object *index = json_object_from_file(entry.path);
    json_object *paths = json_object_object_get(index, "child_paths");
    if (json_object_is_type(paths, json_type_object)) {
        json_object_object_foreach(paths, key, value) {
            (void)key;
            if (!json_object_is_type(value, json_type_string))
                continue;
            char *path = string_format("%.*s%s", (int)(name - entry.path), entry.path,
                                       lbasename(json_object_get_string(value)));
            json_object_set_string(value, path);
            free(path);
        }
        char *text =
            spell_for_python(json_object_to_json_string_ext(index, JSON_C_TO_STRING_NOSLASHESCAPE));
        tree_write_file(entry.path, text, strlen(text), entry.status->st_mode & ACCESSPERMS);
        free(text);
    }
    json_object_put(index);
    return TREE_GO_ON;
}

/* Ranks may do this at the same time, and each then writes the same. */
static void follow_move(const char *folder, const struct keeping *keeping) {
    if (!keeping->indexes)
        return;
    char *path = concat(folder, "/" PLAN_CACHE_HOME_FILE, NULL);
    char *home = tree_read_file(path, NULL);
    if ((!home || strcmp(home, folder) != 0) && access(folder, W_OK) == 0) {
        tree_walk(folder, mend_index, (void *)keeping->indexes);
        tree_write_file(path, folder, strlen(folder), 0644);
    }
    free(home);
    free(path);
}

void plan_caches_follow_move(const struct plan *plan) {
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        char *folder = fix->keeping && !fix->dropped_for ? plan_path_of(plan, fix) : NULL;
        if (folder)
            follow_move(folder, fix->keeping);
        free(folder);
    }
}

static enum tree_answer copy_entry(struct tree_entry entry, void *root) {
    char *path = concat(root, entry.within, NULL);
    mode_t mode = entry.status->st_mode;
    size_t bytes;
    char *content = S_ISREG(mode) ? tree_read_file(entry.path, &bytes) : NULL;
    bool ok = S_ISDIR(mode)
                  ? entry.depth == 0 || mkdir(path, 0700) == 0
                  : !content || tree_write_file(path, content, bytes, (mode | 0600) & 0700);
    free(content);
    free(path);
    return ok ? TREE_GO_ON : TREE_STOP;
}

static bool is_own_folder(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077);
}

/* The copy is kept for later runs. Of ranks that make it at the same time, the first one's stays.
 */
static char *copy_cache(const struct plan *plan, const struct fix *fix, const char *folder) {
    char *copy = string_format(
        "%s/accspy-%u-%016" PRIx64 "-%s", caches_temporary_folder(), (unsigned)geteuid(),
        hash_number(hash_text(folder) + (uint64_t)plan->made_unix_ns), fix->name);
    char *draft = concat(copy, ".XXXXXX", NULL);
    int error = 0;
    if (!is_own_folder(copy)) {
        bool is_made = errno == ENOENT && mkdtemp(draft);
        if (!is_made || !tree_walk(folder, copy_entry, draft) || rename(draft, copy) != 0)
            error = errno;
        if (is_made && error)
            caches_remove(draft);
    }
    char *whole = is_own_folder(copy) ? realpath(copy, NULL) : NULL;
    if (!whole)
        cli_say("the fix %s is skipped, as %s can't be written, nor copied to %s: %s", fix->name,
                folder, copy, strerror(error ? error : errno));
    if (whole && !trust_place(whole)) {
        cli_say("the fix %s is skipped; set TMPDIR to another folder", fix->name);
        free(whole);
        whole = NULL;
    }
    free(draft);
    free(copy);
    return whole;
}

char *plan_caches_prepare(const struct plan *plan, const struct fix *fix) {
    char *folder = plan_path_of(plan, fix);
    if (!fix->keeping->may_be_read_only && access(folder, W_OK) != 0) {
        char *copy = copy_cache(plan, fix, folder);
        free(folder);
        folder = copy;
    }
    if (folder)
        follow_move(folder, fix->keeping);
    return folder;
}
