/* How the shim and the collector tell that the other is still there. Neither is the other's
 * parent, and kill(pid, 0) takes a zombie for a living process. */
#pragma once

#include <sys/types.h>

enum peer_state { PEER_GONE, PEER_STOPPED, PEER_RUNNING };

/* With a `name`, a process of another name has only inherited the pid, and the peer is gone. */
enum peer_state peer_inspect(pid_t pid, const char *name);
