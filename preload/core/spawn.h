#pragma once

#include <sys/types.h>

/* Starts a program that this process can't notice: no SIGCHLD, nothing for wait(), and none of
 * its descriptors, folder or terminal. Every signal starts out blocked. Returns the pid, or -1
 * with errno set. */
pid_t spawn_detached(char *const arguments[]);
