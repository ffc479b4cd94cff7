/* Compile caches of our own, for the commands that we run. Failures are said on stderr. */
#pragma once

#include <stdbool.h>

/* A new private folder's absolute path, to free, or NULL. */
char *caches_make_scratch(void);

/* Points every cache's variable at an empty folder in it. */
bool caches_make_empty(const char *scratch);

/* Deletes a folder and all that is in it, and follows no link. */
void caches_remove(const char *folder);

/* Of the user's settings that turn a cache off. */
void caches_warn_of_settings(void);
