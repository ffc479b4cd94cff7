#include "collector/cli/plan/read_ahead.h"

#include "collector/base/memory.h"
#include "collector/cli/plan/tree.h"
#include "common/peer.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel reads no more for one request than its window, and this is the usual smallest. */
enum { REQUEST_BYTES = 128 << 10 };

/* The number after `label`, or INT64_MAX. These files have no size until they are read. */
static int64_t read_limit(const char *path, const char *label, int64_t unit) {
    char text[512] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *at = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    int64_t number = at ? strtoll(at + strlen(label), NULL, 10) : 0;
    if (fd >= 0)
        close(fd);
    return number > 0 && number < INT64_MAX / unit ? number * unit : INT64_MAX;
}

/* More would push out what was read first, or the program's own memory. */
static int64_t find_room_bytes(void) {
    int64_t machine = read_limit("/proc/meminfo", "MemAvailable:", 1024);
    int64_t container = read_limit("/sys/fs/cgroup/memory.max", "", 1);
    return (machine < container ? machine : container) / 2;
}

/* A file of another size has other parts. */
static int open_if_unchanged(const char *words) {
    char *path;
    int64_t bytes = strtoll(words, &path, 10);
    struct stat status;
    return *path && stat(path + 1, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_size == bytes
               ? open(path + 1, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

static void read_parts(char *list) {
    int64_t room_bytes = find_room_bytes();
    int fd = -1;
    for (char *line; (line = strsep(&list, "\n"));) {
        if (starts_with(line, "file ")) {
            if (fd >= 0)
                close(fd);
            fd = open_if_unchanged(line + strlen("file "));
        } else if (starts_with(line, "part ") && fd >= 0) {
            int64_t offset = strtoll(line + strlen("part "), &line, 10);
            for (int64_t left = strtoll(line, NULL, 10); left > 0 && room_bytes > 0;) {
                int64_t bytes = left < REQUEST_BYTES ? left : REQUEST_BYTES;
                posix_fadvise(fd, offset, bytes, POSIX_FADV_WILLNEED);
                offset += bytes, left -= bytes, room_bytes -= bytes;
            }
        }
    }
}

/* Whoever reads a pipe from the program must not have to wait for us. */
static void close_all(void) {
    DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != dirfd(listing))
            close(fd);
    }
    if (listing)
        closedir(listing);
}

/* A signal that is blocked stays pending through exec. One from another child is put back. */
static void forget_signal_from(pid_t child) {
    sigset_t only;
    siginfo_t info;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    if (sigtimedwait(&only, &info, &(struct timespec){0}) != SIGCHLD)
        return;
    siginfo_t other = {0};
    waitid(P_ALL, 0, &other, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid != child || other.si_pid)
        kill(getpid(), SIGCHLD);
}

void read_ahead_start(const char *list_path) {
    if (!peer_can_be_started())
        return;
    pid_t go_between = fork();
    if (go_between == 0) {
        if (fork() == 0) {
            close_all();
            read_parts(tree_read_file(list_path, NULL));
        }
        _exit(0);
    }
    if (go_between > 0) {
        waitpid(go_between, NULL, 0);
        forget_signal_from(go_between);
    }
}
