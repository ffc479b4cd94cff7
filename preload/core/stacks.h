/* Return addresses. The collector turns them into names. */
#pragma once

#include "schema/records.h"

/* Opens the unwinder, unless ACCSPY_STACKS is off. */
void stacks_open(void);

/* The calling thread's stack, innermost first and without the shim's frames. Returns the count. */
uint32_t stacks_capture(uint64_t frames[RECORD_FRAMES_MAX]);
