#include "common/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t peer_namespace(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/* The link leads nowhere while that namespace is empty. */
bool peer_can_be_started(void) {
    static const char link[] = "/proc/thread-self/ns/pid_for_children";
    struct stat status;
    if (lstat(link, &status) != 0)
        return true;
    return stat(link, &status) == 0 ? status.st_ino == peer_namespace() : errno != ENOENT;
}

/* A /proc from another PID namespace describes other processes. */
static bool read_status(pid_t pid, char *status, size_t bytes) {
    char path[32] = "";
    if (readlink("/proc/self", path, sizeof path - 1) <= 0 || strtol(path, NULL, 10) != getpid())
        return false;
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, status, bytes - 1);
    close(fd);
    status[length > 0 ? length : 0] = '\0';
    return length > 0;
}

enum peer_state peer_inspect(pid_t pid, const char *name) {
    if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH))
        return PEER_GONE;
    char status[4096];
    if (!read_status(pid, status, sizeof status))
        return PEER_RUNNING;

    char first_line[32];
    snprintf(first_line, sizeof first_line, "Name:\t%s\n", name ? name : "");
    if (name && strncmp(status, first_line, strlen(first_line)) != 0)
        return PEER_GONE;
    /* After pthread_exit in main, the first thread is a zombie while the others run on. */
    if (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"))
        return PEER_GONE;
    return strstr(status, "\nState:\tT") ? PEER_STOPPED : PEER_RUNNING;
}
