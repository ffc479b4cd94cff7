/* Whose code a stack frame is. */
#pragma once

/* Any of the members may be NULL. */
struct place {
    const char *function;
    const char *file;
    const char *object;
};

/* "runtime" for the plumbing between a caller and the driver, "library" for other installed code,
 * or "user". `callee` is the function that this frame called, or NULL. */
const char *role_of_frame(struct place place, const char *callee);
