/* Return addresses by libgcc's unwinder, for where libunwind can't be used.
 *
 * That is linked in, and hidden. glibc's backtrace would load the system's libgcc, which would then
 * stand in for a newer one that the program brings. In a program that has libunwind, that name is
 * libunwind's. */
#pragma once

#include <stdbool.h>

/* Whether `place` is on the stack that this thread was started with, as far as that is known. No
 * other should be walked: a coroutine's may end in a stale return address, which would lead the
 * unwinder past its top. */
bool plain_walk_is_safe(const void *place);

/* Returns how many it found, from the innermost on. It stops at an address that can't be read, as
 * a coroutine's stack may lie within its thread's and end in a dummy one. */
int plain_walk(void **addresses, int capacity);
