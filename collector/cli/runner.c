#include "collector/cli/runner.h"

#include "collector/base/memory.h"
#include "collector/cli/cli.h"
#include "collector/cli/preloads.h"
#include "collector/cli/survivors.h"
#include "collector/driver/recover.h"
#include "common/ticks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 10, STRAGGLER_MS = 2000, WITNESS_MS = 100 };

char *runner_find_self(void) {
    return realpath("/proc/self/exe", NULL);
}

char *runner_find_shim(void) {
    return preloads_find("libaccspy.so");
}

/* The value of ACCSPY_OUTPUT that sends each trace to a folder, to free. */
static char *make_pattern(const char *folder) {
    char *pattern = xmalloc(strlen(folder) * 2 + sizeof "/%h-%p.sqlite");
    char *to = pattern;
    for (const char *from = folder; *from; from++)
        to = *from == '%' ? stpcpy(to, "%%") : mempcpy(to, from, 1);
    stpcpy(to, "/%h-%p.sqlite");
    return pattern;
}

static void set_environment(const char *shim, const char *folder, const char *watcher) {
    preloads_add(shim);
    char *output = make_pattern(folder);
    setenv("ACCSPY_OUTPUT", output, 1);
    setenv("ACCSPY_QUIET", "1", 1);
    free(output);
    if (watcher)
        setenv("ACCSPY_WATCHER", watcher, 1);
}

/* A terminal or a scheduler signals the command as well as us, and many programs take a second
 * signal for "stop now". So an idle child tells us, down a pipe, which signals it got too. */
static pid_t start_witness(const sigset_t *handled, int *pipe_end) {
    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    pid_t witness = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (witness == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (getppid() == parent) {
            int signal = sigwaitinfo(handled, NULL);
            if (signal > 0 && write(ends[1], &signal, sizeof signal) < 0)
                break;
        }
        _exit(0);
    }
    close(ends[1]);
    *pipe_end = ends[0];
    return witness;
}

static bool witness_got(int pipe_end, int signal) {
    int seen = 0;
    while (seen != signal && poll(&(struct pollfd){pipe_end, POLLIN}, 1, WITNESS_MS) > 0)
        if (read(pipe_end, &seen, sizeof seen) <= 0)
            break;
    return seen == signal;
}

/* A signal that is blocked arrives even if it is ignored, as a hang-up is under nohup. */
static void note_interruption(struct run *run, int signal) {
    struct sigaction action;
    if (signal <= 0 || signal == SIGCHLD || signal == SIGUSR1 || signal == SIGUSR2 ||
        (signal == SIGHUP && sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN))
        return;
    run->interruption = signal;
    if (!run->ending_unix_ns)
        run->ending_unix_ns = clock_read_ns(CLOCK_REALTIME);
}

/* Stops the command if no signal has come by `stop_ns`, which is 0 for never. */
static int await_signal(struct run *run, const sigset_t *handled, int64_t stop_ns,
                        siginfo_t *info) {
    if (!stop_ns || run->was_stopped)
        return sigwaitinfo(handled, info);
    int64_t left_ns = stop_ns - clock_read_ns(CLOCK_MONOTONIC);
    if (left_ns > 0)
        return sigtimedwait(handled, info,
                            &(struct timespec){left_ns / 1000000000, left_ns % 1000000000});
    run->was_stopped = true;
    kill(run->pid, SIGTERM);
    return -1;
}

static void wait_for_command(struct run *run, const sigset_t *handled, int64_t limit_ns) {
    int64_t stop_ns = limit_ns ? clock_read_ns(CLOCK_MONOTONIC) + limit_ns : 0;
    int pipe_end;
    pid_t witness = start_witness(handled, &pipe_end);
    command_watch_begin(&run->watch, run->pid);
    while (waitpid(run->pid, &run->status, WNOHANG) == 0) {
        siginfo_t info;
        int signal = await_signal(run, handled, stop_ns, &info);
        note_interruption(run, signal);
        if (signal > 0 && signal != SIGCHLD && !witness_got(pipe_end, signal) &&
            info.si_pid != run->pid)
            kill(run->pid, signal);
    }
    for (int signal; (signal = sigtimedwait(handled, NULL, &(struct timespec){0})) > 0;)
        note_interruption(run, signal);
    if (!run->ending_unix_ns)
        run->ending_unix_ns = clock_read_ns(CLOCK_REALTIME);
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    close(pipe_end);
}

/* The pipe closes on exec, and otherwise carries the reason why that failed. */
static bool start_and_wait(struct run *run, char *const *command, const char *shim,
                           const char *folder, struct run_options options) {
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t handled;
    static sigset_t before; /* these two as they were before the first run */
    static void (*child_action)(int);
    static bool has_run;
    sigemptyset(&handled);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaddset(&handled, signals[i]);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    if (!has_run) {
        sigprocmask(SIG_BLOCK, &handled, &before);
        child_action = signal(SIGCHLD, SIG_DFL);
    }
    has_run = true;

    int error = 0;
    char *watcher = command_watch_prepare(&run->watch);
    run->pid = fork();
    if (run->pid == 0) {
        signal(SIGCHLD, child_action);
        sigprocmask(SIG_SETMASK, &before, NULL);
        if (options.prepare)
            options.prepare(options.argument);
        set_environment(shim, folder, watcher);
        if (options.output_fd) {
            dup2(options.output_fd, STDOUT_FILENO);
            dup2(options.output_fd, STDERR_FILENO);
        }
        execvp(command[0], command);
        error = errno;
        _exit(write(ends[1], &error, sizeof error) > 0 && error == ENOENT ? 127 : 126);
    }
    free(watcher);
    close(ends[1]);
    run->started = run->pid > 0 && read(ends[0], &error, sizeof error) == 0;
    close(ends[0]);
    if (error)
        cli_say("cannot run %s: %s", command[0], strerror(error));
    if (run->pid > 0)
        wait_for_command(run, &handled, options.limit_ns);
    return run->pid > 0; /* the signals stay blocked, so that a second Ctrl-C loses no trace */
}

/* A process that was killed leaves its collector still at work, or perhaps dead too. One that runs
 * on after the command gets a moment to end. */
static bool finish_trace(const char *path, int *left_ms) {
    for (;; *left_ms -= POLL_MS) {
        char *message;
        enum recovery result = recover_trace(path, false, &message);
        if (result == RECOVERY_FAILED || result == RECOVERY_DONE_WITH_DAMAGE)
            cli_say("%s: %s", path, message);
        free(message);
        if (result != RECOVERY_STILL_RUNNING || *left_ms <= 0)
            return result != RECOVERY_STILL_RUNNING && result != RECOVERY_FAILED;
        usleep(POLL_MS * 1000);
    }
}

static void gather_traces(struct run *run, const char *folder) {
    int left_ms = STRAGGLER_MS;
    char *pattern = make_pattern(folder);
    run->survivors = survivors_await(pattern, &left_ms);
    free(pattern);
    command_watch_end(&run->watch);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char *path = concat(folder, "/", entries[i]->d_name, NULL);
        if (ends_with(path, ".sqlite")) {
            if (finish_trace(path, &left_ms))
                inputs_add(&run->traces, path);
            else
                run->unfinished++;
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
}

bool runner_run_with(struct run *run, char *const *command, const char *folder,
                     struct run_options options) {
    *run = (struct run){0};
    char *shim = runner_find_shim();
    bool ok = false;
    if (!shim)
        cli_say("libaccspy.so is neither beside accspy nor in %s", ACCSPY_BINDIR_TO_LIBDIR);
    else if (preloads_can_add(shim) && !(ok = start_and_wait(run, command, shim, folder, options)))
        cli_say("cannot start a process: %s", strerror(errno));
    if (ok)
        gather_traces(run, folder);
    free(shim);
    return ok;
}

bool runner_run(struct run *run, char *const *command, const char *folder) {
    return runner_run_with(run, command, folder, (struct run_options){0});
}

int runner_die_of(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + number;
}

void runner_clean_up(struct run *run, const char *folder) {
    for (size_t i = 0; i < run->traces.count; i++)
        unlink(run->traces.paths[i]);
    rmdir(folder);
    inputs_free(&run->traces);
    free(run->survivors);
    run->survivors = NULL;
    command_watch_free(&run->watch);
}
