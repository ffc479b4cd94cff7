/* Contexts and command queues. Profiling is turned on in each queue, and hidden from the program.
 */
#pragma once

#include "preload/opencl/call.h"

enum { QUEUE_PROPERTIES_MAX = 32 };

struct opencl_queue {
    uint32_t stream;
    uint32_t context;
    int32_t device;
    bool is_timed;
    bool is_in_order;
    bool hides_profiling;
    bool compiles_late; /* its device compiles a kernel again, after the launch call */
    bool has_list;      /* it was made from a list of properties, which follows as it was given */
    size_t property_count;
    cl_queue_properties properties[QUEUE_PROPERTIES_MAX];
};

/* NULL for one that has not been seen. */
static inline const struct opencl_queue *opencl_queue_find(cl_command_queue queue) {
    return (const struct opencl_queue *)(uintptr_t)opencl_get(OPENCL_QUEUE, (uintptr_t)queue, 0);
}

/* Only for a queue that a call has just accepted. NULL if memory has run out. */
const struct opencl_queue *opencl_queue_discover(struct opencl_call *call, cl_command_queue queue);

void opencl_context_made(struct opencl_call *call, cl_context context);

/* The program has asked to be told when the context ends. */
void opencl_context_watched(cl_context context);

/* What to give the program for an extension's function. */
void *opencl_wrap_extension(const char *name, void *function);

cl_command_queue opencl_make_queue(__typeof__(clCreateCommandQueue) *real, uint32_t id,
                                   cl_context context, cl_device_id device,
                                   cl_command_queue_properties flags, cl_int *error);
cl_command_queue opencl_make_queue_with(__typeof__(clCreateCommandQueueWithProperties) *real,
                                        uint32_t id, cl_context context, cl_device_id device,
                                        const cl_queue_properties *properties, cl_int *error);

cl_int opencl_queue_info(__typeof__(clGetCommandQueueInfo) *real, cl_command_queue queue,
                         cl_command_queue_info name, size_t room, void *value, size_t *bytes);

bool opencl_hides_profiling_of(cl_event event);
