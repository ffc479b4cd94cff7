/* How the shim and the collector tell that the other is still there. Neither is the other's
 * parent, and kill(pid, 0) takes a zombie for a living process. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline bool peer_is_alive(pid_t pid) {
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return false;

    /* A /proc from another PID namespace describes other processes. */
    char text[512] = "";
    if (readlink("/proc/self", text, 16) <= 0 || strtol(text, NULL, 10) != getpid())
        return true;

    snprintf(text, sizeof text, "/proc/%d/status", (int)pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    char status[4096];
    ssize_t length = read(fd, status, sizeof status - 1);
    close(fd);
    status[length > 0 ? length : 0] = '\0';

    /* After pthread_exit in main, the first thread is a zombie while the others run on. */
    return !(strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));
}
