#include "preload/early/identity.h"

#include "common/command_line.h"
#include "preload/early/say.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Its place on its own machine, by which a rank usually takes a device. */
static long find_local_rank(void) {
    static const char *const names[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                        "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value)
            return strtol(value, NULL, 10);
    }
    return -1;
}

/* Other files stay hidden, as one that the program writes is there only from its second run on. */
static bool is_program(const char *word) {
    const char *dot = strrchr(word, '.');
    struct stat status;
    return stat(word, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_mode & S_IXUSR || (dot && strcmp(dot, ".py") == 0));
}

/* The program and its files may be elsewhere in an image. */
static void drop_folders(char *command) {
    char *word = command;
    char *to = command;
    for (const char *from = command; *from; from++) {
        if (*from == '/') {
            to = word;
            continue;
        }
        *to++ = *from;
        if (*from == ' ' || *from == '=')
            word = to;
    }
    *to = '\0';
}

char *identity_of_process(long rank) {
    static char words[COMMAND_LINE_BYTES];
    static char command[COMMAND_LINE_BYTES];
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    ssize_t length = read(fd, words, sizeof words - 1);
    close(fd);
    if (length <= 0)
        return NULL;
    command_line_filter(words, (size_t)length, is_program, command);
    drop_folders(command);
    say_make_plain(command);
    char *text;
    return asprintf(&text, "%ld/%ld %s", rank, find_local_rank(), command) < 0 ? NULL : text;
}
