/* The worker may be due after a fork, but a fork handler can't start it. A new thread takes memory,
 * and the allocator stays locked until its own handler has run, which may be after ours.
 *
 * The handlers still count the C library's own forks, as in forkpty. If such a fork is the last
 * thing that the worker awaits, the program starts as it would with no plan. */
#include "preload/early/driver.h"
#include "preload/early/worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static __typeof__(fork) *_Atomic next_fork;

/* Not left for the first call, which may be in a signal handler. */
__attribute__((constructor(101))) static void find_next(void) {
    int saved_errno = errno;
    next_fork = driver_system_lookup()(RTLD_NEXT, "fork");
    errno = saved_errno;
}

/* Another library's constructor may call it before ours has run. */
EXPORTED pid_t fork(void) {
    if (!next_fork)
        find_next();
    pid_t child = next_fork();
    int saved_errno = errno;
    worker_start_if_due();
    errno = saved_errno;
    return child;
}
