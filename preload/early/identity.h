/* How a process is known again in a later run: by its ranks, and by its command with no secrets. */
#pragma once

/* What a `process` line says, to free, or NULL. */
char *identity_of_process(long rank);
