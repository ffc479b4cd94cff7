/* How the shim and the collector tell that the other is still there. Neither is the other's
 * parent, and kill(pid, 0) takes a zombie for a living process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum peer_state { PEER_GONE, PEER_STOPPED, PEER_RUNNING };

/* A pid means something only in the namespace that it came from. 0 if there is no telling. */
uint64_t peer_namespace(void);

/* False if this thread's children go to another PID namespace, as after unshare. The first would be
 * PID 1 there, and once that has ended the program can't fork. */
bool peer_can_be_started(void);

/* With a `name`, a process of another name has only inherited the pid, and the peer is gone. */
enum peer_state peer_inspect(pid_t pid, const char *name);
