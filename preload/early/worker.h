/* The thread that follows the recipe while the program is busy with something else. */
#pragma once

#include "preload/early/options.h"
#include "schema/early.h"

/* There is a recipe, and this is the process that read it. */
void worker_enable(void);

/* Starts it once the program has done all that the recorded run did before it called the driver. */
void worker_start_if_due(void);

/* The program is about to do this stage itself. Stops the process if the worker has already done
 * it with other settings. */
void worker_note_arrival(enum stage stage);

/* Ends its work, and gives back its hold on the context. */
void worker_stand_down(const char *reason);

/* The library that was loaded from this image in the same way, which is now the program's, or
 * NULL. */
CUlibrary worker_hand_over(const void *image, struct options options);

/* The fork handlers. A child has no worker. */
void worker_before_fork(void);
void worker_after_fork(void);
void worker_forget(void);

/* Whether this is a child that could have used the driver, had the worker not started that. */
bool worker_spoiled_child(void);
