/* The program's calls of dlopen. */
#pragma once

#include "preload/core/lookup.h"

/* Called by the dlopen stub. */
struct lookup_answer loads_intercept(const char *path, int flags, const uint64_t *return_slot);

/* Called from dlsym, which most programs call on a library as soon as it is loaded. */
void loads_note_lookup(void *library, const uint64_t *return_slot);

/* In a forked child. */
void loads_forget(void);

/* Whether another thread may be in dlopen, and so hold the loader's lock. Changes errno. */
bool loads_are_under_way(void);
