/* Running a command under the shim. Failures are said on stderr. */
#pragma once

#include "collector/cli/inputs.h"
#include "collector/driver/command_watch.h"

#include <sys/types.h>

struct run {
    pid_t pid;
    int status;           /* as from wait() */
    bool started;         /* false if the command could not be run, which has been said */
    bool was_stopped;     /* at its limit of time */
    struct inputs traces; /* the finished ones */
    size_t unfinished;
    int interruption;       /* the last signal that asked us to end, or 0 */
    int64_t ending_unix_ns; /* when the first of those came, or else the command ended */
    char *survivors;        /* names some of its processes that still run, or is NULL */
    struct command_watch watch;
};

/* The absolute paths of this executable and of its libaccspy.so, to free, or NULL. */
char *runner_find_self(void);
char *runner_find_shim(void);

/* Runs the command with each process's trace going to `folder`, an absolute path, and waits for
 * the traces of those that have ended. */
bool runner_run(struct run *run, char *const *command, const char *folder);

struct run_options {
    int output_fd;                   /* takes both of the command's outputs, unless it is 0 */
    int64_t limit_ns;                /* after which the command gets SIGTERM, unless it is 0 */
    void (*prepare)(void *argument); /* in the new process, before it becomes the command */
    void *argument;
};

bool runner_run_with(struct run *run, char *const *command, const char *folder,
                     struct run_options options);

/* One trace in `folder` with every process of the run, its start, and how the command ended.
 * Returns its path, to free, or NULL. */
char *runner_combine(struct run *run, const char *folder);

/* Ends us by a signal, with no core dump, so that a shell or scheduler sees it. Should we live on,
 * returns the status to exit with. */
int runner_die_of(int number);

/* Deletes the finished traces, and the folder if that empties it. */
void runner_clean_up(struct run *run, const char *folder);
