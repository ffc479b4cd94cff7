/* A child whose exit signal is 0 is hidden from wait() and raises no SIGCHLD, but exec undoes
 * that. So a hidden go-between starts the program and exits, leaving it to init. Orphans would
 * come back to a subreaper, so that stops being one for the moment. They always come back to PID 1,
 * and there the go-between stays to be the parent.
 *
 * Both children share our memory, so they make raw system calls only. */
#include "preload/core/spawn.h"

#include "common/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* glibc's other name for clone(). ThreadSanitizer takes a call by the usual one for a fork, and
 * then wipes its own state, which the child shares with us. */
extern int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

enum { STACK_BYTES = 64 << 10 };

struct plan {
    _Alignas(16) char go_between_stack[STACK_BYTES];
    _Alignas(16) char program_stack[STACK_BYTES];
    char *const *arguments;
    char **environment;
    rlim_t descriptor_limit;
    int memory_fd;
    bool keeps_stderr;
    bool stay;
    pid_t pid;
    int error;
    _Atomic bool started;
};

static int run_program(void *argument) {
    struct plan *plan = argument;
    syscall(SYS_execve, plan->arguments[0], plan->arguments, plan->environment);
    plan->error = errno;
    return 127;
}

static void replace_descriptors(const struct plan *plan) {
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) != 0)
        for (rlim_t fd = STDERR_FILENO + 1; fd < plan->descriptor_limit; fd++)
            syscall(SYS_close, fd);
    bool keeps_stderr = plan->keeps_stderr && syscall(SYS_fcntl, STDERR_FILENO, F_SETFD, 0) == 0;
    int replaced = keeps_stderr ? STDERR_FILENO : STDERR_FILENO + 1;
    for (int fd = 0; fd < replaced; fd++)
        syscall(SYS_close, fd);
    for (int fd = 0; fd < replaced; fd++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
}

static int run_go_between(void *argument) {
    struct plan *plan = argument;
    syscall(SYS_setsid);
    syscall(SYS_chdir, "/");
    replace_descriptors(plan);
    if (plan->memory_fd >= 0) /* ours is the same memory */
        syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY);

    /* With SIGCHLD ignored, wait4 would fail, and write errno into another thread's storage. */
    const uint64_t default_action[4] = {0};
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));

    pid_t pid = __clone(run_program, plan->program_stack + STACK_BYTES,
                        CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    if (pid < 0)
        plan->error = errno;
    plan->pid = pid;
    bool reap = pid > 0 && (plan->stay || plan->error);
    atomic_store(&plan->started, true);
    if (reap)
        syscall(SYS_wait4, pid, NULL, 0, NULL);
    return 0;
}

/* The environment, less what would load tools into the child or send it to the network. It
 * debugs only if we say so. */
static char **filter_environment(bool is_debugged) {
    static const char *const dropped[] = {
        "LD_PRELOAD=", "LD_AUDIT=", "DEBUGINFOD_URLS=", "ACCSPY_DEBUG="};
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 2, sizeof *kept);
    size_t used = 0;
    if (kept && is_debugged)
        kept[used++] = (char *)"ACCSPY_DEBUG=1";
    for (size_t i = 0; kept && i < count && environ[i]; i++) {
        bool keep = true;
        for (size_t j = 0; j < sizeof dropped / sizeof *dropped; j++)
            keep = keep && strncmp(environ[i], dropped[j], strlen(dropped[j])) != 0;
        if (keep)
            kept[used++] = environ[i];
    }
    return kept;
}

static bool is_subreaper(void) {
    int subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    return subreaper;
}

/* An orphan of the program's own would pass it by too, so the slow part is over before this. */
static bool orphan_past_subreaper(pid_t go_between) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 0UL) != 0)
        return false;
    bool killed = kill(go_between, SIGKILL) == 0;
    if (killed)
        waitpid(go_between, NULL, __WCLONE);
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    return killed;
}

/* Returns whether the go-between lives on. */
static bool see_off(pid_t go_between, struct plan *plan) {
    while (plan->stay && !atomic_load(&plan->started)) {
        if (waitpid(go_between, NULL, __WCLONE | WNOHANG) != 0)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
    if (plan->stay && !plan->error)
        return getpid() == 1 || !orphan_past_subreaper(go_between);
    waitpid(go_between, NULL, __WCLONE);
    return false;
}

/* Returns whether the plan is still in use. */
static bool carry_out(struct plan *plan) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t go_between = __clone(run_go_between, plan->go_between_stack + STACK_BYTES,
                               CLONE_VM | (plan->stay ? 0 : CLONE_VFORK), plan);
    if (go_between < 0)
        plan->error = errno;
    bool lives_on = go_between > 0 && see_off(go_between, plan);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return lives_on;
}

pid_t spawn_detached(char *const arguments[], int memory_fd, bool is_debugged) {
    if (!peer_can_be_started()) {
        errno = ENOTSUP;
        return -1;
    }
    /* Shared, for an emulator, which runs a vfork as a fork. */
    struct plan *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (plan == MAP_FAILED)
        return -1;
    struct rlimit limit = {.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    plan->descriptor_limit = limit.rlim_cur < 1 << 20 ? limit.rlim_cur : 1 << 20;
    plan->arguments = arguments;
    plan->memory_fd = memory_fd;
    plan->environment = filter_environment(is_debugged);
    plan->keeps_stderr = is_debugged;
    plan->stay = getpid() == 1 || is_subreaper();

    bool is_in_use = plan->environment && carry_out(plan);
    int error = plan->error ? plan->error : plan->pid > 0 ? 0 : EAGAIN;
    pid_t pid = error ? -1 : plan->pid;
    free(plan->environment);
    if (!is_in_use)
        munmap(plan, sizeof *plan);
    errno = error;
    return pid;
}
