/* The transpose in OpenCL, on the first device that there is. It times its build and each pass. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 1024, TILE = 16, PASSES = 10 };

static const char *source =
    "kernel void transpose(global float *out, global const float *in, int side) {\n"
    "    int column = get_global_id(0), row = get_global_id(1);\n"
    "    out[column * side + row] = in[row * side + column];\n"
    "}\n";

static float matrix[SIDE][SIDE];
static float result[SIDE][SIDE];

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void check(cl_int error) {
    if (error != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(1);
    }
}

int main(void) {
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            matrix[row][column] = (float)((row * SIDE + column) % 9973);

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
    double start_ms = now_ms();
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    printf("build: %.3f ms\n", now_ms() - start_ms);
    cl_kernel kernel = clCreateKernel(program, "transpose", &error);
    check(error);

    cl_mem buffers[2];
    for (cl_uint i = 0; i < 2; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof matrix, NULL, &error);
        check(error);
        check(clEnqueueWriteBuffer(queue, buffers[i], CL_TRUE, 0, sizeof matrix, matrix, 0, NULL,
                                   NULL));
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    }
    check(clSetKernelArg(kernel, 2, sizeof(int), &(int){SIDE}));

    for (int pass = 1; pass <= PASSES; pass++) {
        start_ms = now_ms();
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE},
                                     (size_t[]){TILE, TILE}, 0, NULL, NULL));
        check(clFinish(queue));
        printf("pass %d: %.3f ms, from %.3f\n", pass, now_ms() - start_ms, start_ms);
    }

    check(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
    long wrong = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            wrong += result[column][row] != matrix[row][column];
    printf("result: %ld wrong\n", wrong);
    return wrong != 0;
}
