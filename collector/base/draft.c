#include "collector/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void (*discard_draft)(void);

/* Not SA_RESETHAND, with which the second signal that timeout sends can come before this runs. */
static void end_by_signal(int number) {
    discard_draft();
    signal(number, SIG_DFL);
    raise(number);
}

sigset_t draft_discard_on_signals(void (*discard)(void)) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};
    discard_draft = discard;
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        sigaction(fatal[i], &(struct sigaction){.sa_handler = end_by_signal}, NULL);
        sigaddset(&caught, fatal[i]);
    }
    signal(SIGXFSZ, SIG_IGN);
    return caught;
}

/* Not every file system can rename exclusively. */
int draft_publish(const char *draft, const char *path, bool replace) {
    if (!replace) {
        int claim = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (claim < 0)
            return errno;
        close(claim);
    }
    if (rename(draft, path) == 0)
        return 0;
    int error = errno;
    if (!replace)
        unlink(path);
    return error;
}
