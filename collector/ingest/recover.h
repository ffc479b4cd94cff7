/* Finishing a trace whose collector didn't. */
#pragma once

enum recovery {
    RECOVERY_NOT_NEEDED, /* it was whole, or its own collector has just finished it */
    RECOVERY_DONE,
    RECOVERY_DONE_WITH_DAMAGE, /* finished, from what could be read of a damaged spool */
    RECOVERY_STILL_RUNNING,
    RECOVERY_FAILED,
};

/* `message` is set to a string to free, or NULL: what went wrong, or what was lost. */
enum recovery recover_trace(const char *path, char **message);
