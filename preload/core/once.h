/* Work that the first thread to arrive does for all. Unlike pthread_once, the others give up
 * waiting: the work opens libraries, and a waiter may be a constructor that holds the loader's
 * lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum { ONCE_NEW, ONCE_RUNNING, ONCE_DONE };

typedef _Atomic int once_state;

static inline bool once_is_done(once_state *once) {
    return atomic_load_explicit(once, memory_order_acquire) == ONCE_DONE;
}

/* True for the one caller that must do the work and then call once_finish. */
static inline bool once_begin(once_state *once) {
    int expected = ONCE_NEW;
    if (atomic_compare_exchange_strong(once, &expected, ONCE_RUNNING))
        return true;
    for (int waited = 0; waited < 10000 && !once_is_done(once); waited++)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    return false;
}

static inline void once_finish(once_state *once) {
    atomic_store_explicit(once, ONCE_DONE, memory_order_release);
}
