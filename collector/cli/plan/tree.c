#include "collector/cli/plan/tree.h"

#include "collector/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

/* nftw passes no argument on. */
static struct walk {
    enum tree_answer (*visit)(struct tree_entry entry, void *argument);
    void *argument;
    size_t root_length;
} walk;

static int pass_on(const char *path, const struct stat *status, int type, struct FTW *place) {
    static const int actions[] = {
        [TREE_GO_ON] = FTW_CONTINUE, [TREE_PASS_OVER] = FTW_SKIP_SUBTREE, [TREE_STOP] = FTW_STOP};
    struct tree_entry entry = {path, path + walk.root_length, place->level, status};
    return type == FTW_NS ? FTW_CONTINUE : actions[walk.visit(entry, walk.argument)];
}

bool tree_walk(const char *root, enum tree_answer (*visit)(struct tree_entry entry, void *argument),
               void *argument) {
    walk = (struct walk){visit, argument, strlen(root)};
    return nftw(root, pass_on, 16, FTW_PHYS | FTW_ACTIONRETVAL) != FTW_STOP;
}

static enum tree_answer stop_at_content(struct tree_entry entry, void *unused) {
    (void)unused;
    return S_ISREG(entry.status->st_mode) && entry.status->st_size ? TREE_STOP : TREE_GO_ON;
}

bool tree_has_content(const char *root) {
    return !tree_walk(root, stop_at_content, NULL);
}

char *tree_read_file(const char *path, size_t *bytes) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    errno = EINVAL;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    char *content = is_regular ? calloc(1, (size_t)status.st_size + 1) : NULL;
    size_t done = 0;
    ssize_t got = 0;
    while (content && (got = read(fd, content + done, (size_t)status.st_size - done)) > 0)
        done += (size_t)got;
    int error = errno;
    close(fd);
    if (got < 0) {
        free(content);
        content = NULL;
    }
    if (bytes)
        *bytes = done;
    errno = error;
    return content;
}

bool tree_write_file(const char *path, const char *content, size_t bytes, mode_t mode) {
    char *draft = concat(path, ".XXXXXX", NULL);
    int fd = mkostemp(draft, O_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    bool ok = out && fchmod(fd, mode) == 0 && fwrite(content, 1, bytes, out) == bytes;
    ok = out && fclose(out) == 0 && ok && rename(draft, path) == 0;
    int error = errno;
    if (!ok && fd >= 0)
        unlink(draft);
    free(draft);
    errno = error;
    return ok;
}
