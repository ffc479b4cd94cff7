/* A flag that is raised once, and waited for with a time limit. A semaphore would do, but before
 * glibc 2.30 its limit is a time of day, which may be set back. */
#pragma once

#include "common/ticks.h"

#include <linux/futex.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

struct latch {
    _Atomic uint32_t is_raised;
};

static inline void latch_raise(struct latch *latch) {
    latch->is_raised = true;
    syscall(SYS_futex, &latch->is_raised, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

/* Returns whether it was raised in time. */
static inline bool latch_await(struct latch *latch, long ms) {
    int64_t end_ns = clock_read_ns(CLOCK_MONOTONIC) + ms * 1000000;
    struct timespec end = {end_ns / 1000000000, end_ns % 1000000000};
    while (!latch->is_raised && clock_read_ns(CLOCK_MONOTONIC) < end_ns)
        syscall(SYS_futex, &latch->is_raised, FUTEX_WAIT_BITSET_PRIVATE, 0, &end, NULL,
                FUTEX_BITSET_MATCH_ANY);
    return latch->is_raised;
}
