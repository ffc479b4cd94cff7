/* Our own work within a call of the program's. It must not change errno, nor let the thread be
 * cancelled: the call would not have, and we may hold a lock. */
#pragma once

#include <errno.h>
#include <pthread.h>

struct aside {
    int saved_errno;
    int cancel_state;
};

static inline struct aside aside_begin(void) {
    struct aside aside = {.saved_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &aside.cancel_state);
    return aside;
}

static inline void aside_end(struct aside aside) {
    pthread_setcancelstate(aside.cancel_state, NULL);
    errno = aside.saved_errno;
}
