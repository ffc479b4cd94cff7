/* A plan holds code, so it is used only if nobody but this user and root could have written to it.
 * Each of these says on stderr why not. Paths are absolute, with no link in them. */
#pragma once

#include <stdbool.h>

/* The folders above `path`, where someone could put another in its place. */
bool trust_place(const char *path);

/* That, and the folder with all in it. */
bool trust_folder(const char *folder);

/* Takes away others' right to write, which the user's umask may have given. */
void trust_close_to_writing(const char *folder);
