/* empty_kernel.cu in OpenCL, on the first device that there is. It takes --fix. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 18, GROUP = 256, PASSES = 10 };

static const char *source = "kernel void iterate(global float *values) {\n"
                            "    float value = values[get_global_id(0)];\n"
                            "    for (int step = 0; step < 400; step++)\n"
                            "        value = sqrt(value * value * 0.25f + 0.5f);\n"
                            "#ifdef KEEPS_RESULT\n"
                            "    values[get_global_id(0)] = value;\n"
                            "#endif\n"
                            "}\n";

static float zeros[COUNT];

static void check(cl_int error) {
    if (error != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(1);
    }
}

int main(int count, char **arguments) {
    const char *options = count > 1 && strcmp(arguments[1], "--fix") == 0 ? "-DKEEPS_RESULT" : "";
    cl_int error;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    check(error);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error);
    check(clBuildProgram(program, 1, &device, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "iterate", &error);
    check(error);
    cl_mem values = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &error);
    check(error);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &values));

    for (int pass = 0; pass < PASSES; pass++) {
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){COUNT}, (size_t[]){GROUP},
                                     0, NULL, NULL));
        check(clFinish(queue));
    }
    return 0;
}
