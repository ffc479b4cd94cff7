/* What the OpenCL test programs share. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "tests/gpu/programs/check.h"

#include <CL/cl.h>
#include <string.h>

#define ALONE 0, NULL, NULL /* a command that waits for nothing, and gives no event */

static cl_device_id device;
static cl_context context;
static cl_program program;

static const char *source = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }\n"
                            "kernel void nothing(global int *x) {}\n";

static inline void start(void) {
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
}

static inline cl_kernel make_kernel(cl_program from, const char *name, cl_mem *buffer) {
    cl_kernel kernel = clCreateKernel(from, name, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), buffer));
    return kernel;
}

static inline cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_event after,
                            cl_event *event) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &(size_t){16},
                                  after != NULL, after ? &after : NULL, event);
}
