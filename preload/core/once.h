/* Work that the first thread to arrive does for all. Unlike pthread_once, the others give up
 * waiting: the work opens libraries, and a waiter may be a constructor that holds the loader's
 * lock. Once one has given up, none waits again. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ONCE_NEW, ONCE_RUNNING, ONCE_OVERDUE, ONCE_DONE };

typedef _Atomic int once_state;

static inline bool once_is_done(once_state *once) {
    return atomic_load_explicit(once, memory_order_acquire) == ONCE_DONE;
}

/* True for the one caller that must do the work and then call once_finish. */
static inline bool once_begin(once_state *once) {
    int expected = ONCE_NEW;
    if (atomic_compare_exchange_strong(once, &expected, ONCE_RUNNING))
        return true;
    for (int waited = 0; waited < 4000 && atomic_load(once) == ONCE_RUNNING; waited++)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 200000}, NULL); /* never cancelled */
    expected = ONCE_RUNNING;
    atomic_compare_exchange_strong(once, &expected, ONCE_OVERDUE);
    return false;
}

static inline void once_finish(once_state *once) {
    atomic_store_explicit(once, ONCE_DONE, memory_order_release);
}
