/* Files and folders of a plan. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

enum tree_answer { TREE_GO_ON, TREE_PASS_OVER /* what is in this folder */, TREE_STOP };

struct tree_entry {
    const char *path;
    const char *within; /* the rest of that after the root's, with its slash */
    int depth;
    const struct stat *status;
};

/* Visits `root` and all in it, a folder before its entries, and follows no link. False if that was
 * stopped. What can't be read is passed over. */
bool tree_walk(const char *root, enum tree_answer (*visit)(struct tree_entry entry, void *argument),
               void *argument);

/* Whether there is a file with something in it. */
bool tree_has_content(const char *root);

/* A regular file's bytes and a NUL, to free, or NULL with errno set. `bytes` may be NULL. */
char *tree_read_file(const char *path, size_t *bytes);

/* Replaces a file in one step. False with errno set. */
bool tree_write_file(const char *path, const char *content, size_t bytes, mode_t mode);
