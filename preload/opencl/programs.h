/* Programs, their builds, and their kernels' launches. */
#pragma once

#include "preload/opencl/call.h"

void opencl_program_made(struct opencl_call *call, cl_program program, enum image_kind kind,
                         const void *image, size_t bytes);
void opencl_source_read(struct opencl_call *call, cl_program program, cl_uint count,
                        const char **texts, const size_t *lengths);

void opencl_built(struct opencl_call *call, cl_int status, cl_program program);
void opencl_linked(struct opencl_call *call, cl_int status, cl_program program);

void opencl_program_asked(struct opencl_call *call, cl_program program, cl_program_info name);

void opencl_kernels_made(struct opencl_call *call, const cl_kernel *kernels, cl_uint count);

/* One that lives on after a release is asked for its name again. */
void opencl_kernel_forget(cl_kernel kernel);

struct work_size {
    cl_uint dimensions;
    const size_t *offset;
    const size_t *global;
    const size_t *local;
};

/* Returns where the call is to leave its event. */
cl_event *opencl_launch_begin(struct opencl_call *call, cl_command_queue queue, cl_kernel kernel,
                              struct work_size size, cl_event *event);

void opencl_launched(struct opencl_call *call, cl_int status, cl_kernel kernel,
                     struct work_size size);
