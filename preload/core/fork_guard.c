/* Counters, and not a lock, so that each side can give up: either thread may hold something else
 * that the other needs, and a fork from a signal handler would wait for its own thread. */
#include "preload/core/fork_guard.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { NAP_NS = 50000, NAPS_MAX = 5000 };

static _Atomic int guarded_threads;
static _Atomic int forking_threads;

static void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

int fork_guard_enter(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    atomic_fetch_add(&guarded_threads, 1);
    for (int naps = 0; atomic_load(&forking_threads) > 0 && naps < NAPS_MAX; naps++) {
        atomic_fetch_sub(&guarded_threads, 1);
        nap();
        atomic_fetch_add(&guarded_threads, 1);
    }
    return cancel_state;
}

void fork_guard_leave(int entered) {
    atomic_fetch_sub(&guarded_threads, 1);
    pthread_setcancelstate(entered, NULL);
}

void fork_guard_close(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    atomic_fetch_add(&forking_threads, 1);
    for (int naps = 0; atomic_load(&guarded_threads) > 0 && naps < NAPS_MAX; naps++)
        nap();
    pthread_setcancelstate(cancel_state, NULL);
}

void fork_guard_reopen(void) {
    atomic_fetch_sub(&forking_threads, 1);
}

void fork_guard_reset(void) {
    atomic_store(&guarded_threads, 0);
    atomic_store(&forking_threads, 0);
}
