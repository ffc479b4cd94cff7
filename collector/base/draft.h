/* A file that is written under another name, and takes its own only once it is whole. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Has `discard` called before a signal ends us, and returns those signals. A file that grows past
 * its limit makes the write fail instead, which can be explained. */
sigset_t draft_discard_on_signals(void (*discard)(void));

/* Returns 0 or an errno value, which without `replace` is EEXIST if the name has been taken. */
int draft_publish(const char *draft, const char *path, bool replace);
