/* qemu-user refuses a child that has no exit signal, which is how the shim hides the collector.
 * Preloaded, this gives it SIGCHLD, and waits for it as vfork would. */
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...) {
    (void)stack;
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(run(argument));
    if (child > 0 && !(flags & CSIGNAL))
        waitpid(child, NULL, 0);
    return child;
}
