#include "collector/cli/plan/trust.h"

#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "collector/cli/plan/tree.h"

#include <grp.h>
#include <pwd.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { OVERFLOW_UID = 65534 };

#define REFUSAL "a plan holds code, and another user could change this one: "

/* Many systems give each user a group of their own, and let it write. */
static bool is_own_group(gid_t id) {
    const struct passwd *user = getpwuid(geteuid());
    const struct group *group = user && id && id == user->pw_gid ? getgrgid(id) : NULL;
    return group && strcmp(group->gr_name, user->pw_name) == 0 &&
           (!group->gr_mem[0] ||
            (strcmp(group->gr_mem[0], user->pw_name) == 0 && !group->gr_mem[1]));
}

/* With an access list, the group's bits are the most that anyone on it may do. */
static bool lets_others_write(const char *path, const struct stat *status) {
    return status->st_mode & S_IWOTH ||
           (status->st_mode & S_IWGRP && (!is_own_group(status->st_gid) ||
                                          lgetxattr(path, "system.posix_acl_access", NULL, 0) > 0));
}

/* In a container with no root behind it, the machine's own folders seem to be nobody's. */
static bool is_unmapped(uid_t owner) {
    char map[64] = "";
    FILE *file = owner == OVERFLOW_UID ? fopen("/proc/self/uid_map", "re") : NULL;
    bool is_partial = file && fgets(map, sizeof map, file) && !strstr(map, " 4294967295");
    if (file)
        fclose(file);
    return is_partial;
}

static bool is_trusted(const char *path, const struct stat *status, bool is_above) {
    mode_t mode = status->st_mode;
    if (status->st_uid != geteuid() && status->st_uid != 0 &&
        !(is_above && is_unmapped(status->st_uid)))
        cli_say(REFUSAL "%s belongs to user %u. If you trust it, make it yours or root's", path,
                (unsigned)status->st_uid);
    else if (!S_ISLNK(mode) && !(is_above && mode & S_ISVTX) && lets_others_write(path, status))
        cli_say(REFUSAL "others may write to %s. If you trust it, end that with chmod go-w", path);
    else
        return true;
    return false;
}

bool trust_place(const char *path) {
    char *above = xstrdup(path);
    bool ok = true;
    for (char *slash; ok && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        const char *folder = *above ? above : "/";
        struct stat status;
        ok = stat(folder, &status) != 0 || is_trusted(folder, &status, true);
    }
    free(above);
    return ok;
}

static bool leads_out(struct tree_entry entry) {
    char *target = realpath(entry.path, NULL);
    size_t length = (size_t)(entry.within - entry.path);
    bool is_inside = target && strncmp(target, entry.path, length + 1) == 0;
    free(target);
    if (!is_inside)
        cli_say(REFUSAL "%s is a link that leads out of it", entry.path);
    return !is_inside;
}

/* Nobody else can reach into a private plan, so the thousands of files in its caches are spared. */
static enum tree_answer check_entry(struct tree_entry entry, void *argument) {
    bool *is_private = argument;
    if (entry.depth == 0)
        *is_private = !(entry.status->st_mode & (S_IXGRP | S_IXOTH));
    if (!is_trusted(entry.path, entry.status, false) ||
        (S_ISLNK(entry.status->st_mode) && leads_out(entry)))
        return TREE_STOP;
    return *is_private && entry.depth == 2 ? TREE_PASS_OVER : TREE_GO_ON;
}

bool trust_folder(const char *folder) {
    bool is_private = false;
    return trust_place(folder) && tree_walk(folder, check_entry, &is_private);
}

static enum tree_answer close_entry(struct tree_entry entry, void *unused) {
    (void)unused;
    mode_t mode = entry.status->st_mode;
    if (!S_ISLNK(mode) && mode & (S_IWGRP | S_IWOTH))
        chmod(entry.path, mode & ALLPERMS & ~(mode_t)(S_IWGRP | S_IWOTH));
    return TREE_GO_ON;
}

void trust_close_to_writing(const char *folder) {
    tree_walk(folder, close_entry, NULL);
}
