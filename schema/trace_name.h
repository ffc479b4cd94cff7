/* The names that a trace takes when its own is in use: run.sqlite, run-1.sqlite, run-2.sqlite. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Creates an empty, private file under the first free name, which is left in `path`. Returns the
 * number that the name took (0 for none), or -1 with errno set. O_EXCL follows no link. */
static inline int trace_name_claim(const char *wanted, char path[PATH_MAX]) {
    const char *slash = strrchr(wanted, '/');
    const char *base = slash ? slash + 1 : wanted;
    const char *dot = strrchr(base, '.');
    const char *extension = dot && dot != base ? dot : base + strlen(base);

    for (int number = 0; number < 1000000; number++) {
        char suffix[16] = "";
        if (number > 0)
            snprintf(suffix, sizeof suffix, "-%d", number);
        int length = snprintf(path, PATH_MAX, "%.*s%s%s", (int)(extension - wanted), wanted, suffix,
                              extension);
        if (length >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            close(fd);
            return number;
        }
        if (errno != EEXIST)
            break;
    }
    return -1;
}
