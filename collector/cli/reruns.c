#include "collector/cli/reruns.h"

#include "collector/base/memory.h"
#include "collector/cli/cli.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

off_t reruns_note_input(void) {
    off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct pollfd input = {STDIN_FILENO, POLLIN};
    if (offset < 0 && !isatty(STDIN_FILENO) && poll(&input, 1, 0) > 0 && input.revents & POLLIN)
        cli_say("only the first run can read what is piped in; redirect it from a file instead");
    return offset;
}

void reruns_rewind_input(off_t offset) {
    if (offset >= 0)
        lseek(STDIN_FILENO, offset, SEEK_SET);
}

char *reruns_find_fault(const struct run *run, const char *program) {
    int signal = WIFSIGNALED(run->status) ? WTERMSIG(run->status) : 0;
    bool stopped_well =
        run->was_stopped && (signal ? signal : WEXITSTATUS(run->status) - 128) == SIGTERM;
    if (signal && !stopped_well)
        return string_format("%s was ended by a signal (%s)", program, strsignal(signal));
    if (run->status && !stopped_well)
        return string_format("%s exited with %d", program, WEXITSTATUS(run->status));
    if (run->unfinished)
        return string_format("a process of %s still runs, or its trace could not be finished",
                             program);
    if (run->traces.count == 0)
        return string_format("no accelerator call was seen from %s", program);
    return NULL;
}
