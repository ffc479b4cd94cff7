/* The worker goes in steps, between which it holds no lock of the driver's or the loader's. The
 * program's threads can hold it back there, or end its work. */
#pragma once

#include <stdbool.h>

enum step {
    STEP_NONE,
    STEP_IN_LOADER, /* may be waiting for a library's constructor on one of the program's threads */
    STEP_IN_DRIVER,
};

/* False once the work has been ended. */
bool step_begin(enum step step);
void step_end(void);

/* Keeps a new step from beginning until steps_let_go, and waits for the end of one that is of this
 * kind or a later one. False if that took longer than anyone should wait, as it can if this thread
 * has a lock that the step needs. It is held back even so. */
bool steps_hold(enum step from);
void steps_let_go(void);

/* No step begins after this. */
void steps_end(void);

/* Whether this thread is in a constructor that the loader runs. It may then have the loader's lock.
 */
bool steps_caller_is_loading(void);
