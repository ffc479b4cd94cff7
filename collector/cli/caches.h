/* Compile caches of our own, for the commands that we run. Failures are said on stderr. */
#pragma once

#include <stdbool.h>

const char *caches_temporary_folder(void);

/* The absolute path, to free, of a new private folder in that, named after one of our commands, or
 * NULL. */
char *caches_make_scratch(const char *command);

/* Whether this is a list of variables' names, with commas between them. */
bool caches_are_names(const char *list);

/* Points every cache's variable at an empty folder in it, and those in `more`, which is such a list
 * or NULL. */
bool caches_make_empty(const char *scratch, const char *more);

/* Deletes a folder and all that is in it, and follows no link. */
void caches_remove(const char *folder);

/* Of the user's settings that turn a cache off. */
void caches_warn_of_settings(void);
