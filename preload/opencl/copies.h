/* Copies and fills. */
#pragma once

#include "preload/opencl/call.h"

/* Returns where the call is to leave its event. */
cl_event *opencl_copy_begin(struct opencl_call *call, cl_command_queue queue, cl_event *event);

void opencl_copied(struct opencl_call *call, enum copy_direction direction, uint64_t bytes);

/* To or from one run of the host's memory. */
void opencl_copied_buffer(struct opencl_call *call, enum copy_direction direction, uint64_t bytes,
                          const void *buffer, uintptr_t device_end);

/* Of pixels of an image, or with NULL of bytes. */
uint64_t opencl_region_bytes(cl_mem image, const size_t *region);

/* Shared virtual memory counts as the device's, and the rest of the address space as the host's. */
void opencl_shared_made(struct opencl_call *call, const void *address, size_t bytes);
void opencl_shared_forget(cl_uint count, void *const *addresses);
enum copy_direction opencl_shared_direction(const void *to, const void *from);

/* In a forked child. */
void opencl_shared_reset(void);
