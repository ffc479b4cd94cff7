/* The Python frames of a stack. */
#pragma once

#include "schema/records.h"

/* Looks for an interpreter in the process. */
void scripts_open(void);

/* Those of the calling thread, innermost first, as FRAME_IS_SCRIPT words. Returns the count. */
uint32_t scripts_capture(uint64_t frames[RECORD_SCRIPT_FRAMES_MAX]);
