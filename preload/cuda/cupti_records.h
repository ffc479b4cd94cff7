/* CUPTI's activity buffers, turned into spool records. */
#pragma once

#include "preload/cuda/cupti_library.h"

/* Keeps a few zeroed buffers ready, so that a launch never waits for page faults in a new one. */
void cupti_buffers_refill(void);

void CUPTIAPI cupti_buffer_requested(uint8_t **buffer, size_t *bytes, size_t *record_limit);
void CUPTIAPI cupti_buffer_completed(CUcontext context, uint32_t stream, uint8_t *buffer,
                                     size_t bytes, size_t valid_bytes);
