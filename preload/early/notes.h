/* What a process did, written down for `accspy tune`. Without notes_open, these do nothing. */
#pragma once

#include "preload/early/options.h"
#include "schema/early.h"

void notes_open(const char *folder, const char *identity);

/* In a forked child, which is never started early. */
void notes_forget(void);

/* Around the program's call. The first says whether this is its first of that stage, and only then
 * is the second called. */
bool notes_begin_stage(enum stage stage);
void notes_end_stage(enum stage stage, CUresult result, CUdevice device);

/* Unless the program has already done that stage. */
void notes_forbid(enum stage stage, const char *reason);

void notes_add_module(CUlibrary library, const void *image, struct options options);
void notes_add_kernel(CUlibrary library, CUkernel kernel, const char *name);
