/* The large files that a run needs, and which parts of them. That is found by dropping them from
 * the page cache, and seeing what the next run brings back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct needed_files {
    char **paths; /* roughly as they are first needed */
    size_t count;
    int64_t bytes;
};

/* Unless it is small, or is there already. */
void page_cache_add_file(struct needed_files *files, const char *path);

/* Changes no file, and takes no page from a process that has it mapped. */
void page_cache_drop(const struct needed_files *files);

/* The list of collector/cli/plan/read_ahead.h, to free, with the parts that are in the page cache.
 * Counts their files and bytes. */
char *page_cache_list_parts(const struct needed_files *files, size_t *count, int64_t *bytes);
