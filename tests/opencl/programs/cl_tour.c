/* cl_tour PART: uses one part of the API, and prints all that a profiler could change. */
#include "tests/opencl/programs/common.h"

#include <stdatomic.h>
#include <unistd.h>

#define SHOW(value) printf("%s: %ld\n", #value, (long)(value))

static cl_command_queue queue;
static cl_mem buffer;
static cl_kernel add;
static int host[1024];

static cl_uint references(cl_event event) {
    cl_uint count;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static void show_queue(cl_command_queue shown, cl_int status) {
    SHOW(status);
    if (!shown)
        return;
    cl_command_queue_properties flags;
    cl_queue_properties list[8] = {0};
    size_t bytes = 0;
    SHOW(clGetCommandQueueInfo(shown, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    SHOW(flags);
    SHOW(clGetCommandQueueInfo(shown, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    printf("%zu: %lu %lu %lu\n", bytes, list[0], list[1], list[2]);
    SHOW(clGetCommandQueueInfo(shown, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));

    cl_event event;
    cl_ulong end_ns;
    CHECK(launch(shown, add, NULL, &event));
    CHECK(clFinish(shown));
    CHECK(clReleaseCommandQueue(shown));
    SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end_ns, &end_ns, NULL));
    CHECK(clReleaseEvent(event));
}

static void queues(void) {
    const cl_command_queue_properties flags[] = {
        0, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1 << 20, 0};
    cl_int status;
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        cl_command_queue made = clCreateCommandQueue(context, device, flags[i], &status);
        show_queue(made, status);
        made = clCreateCommandQueueWithProperties(
            context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, flags[i], 0}, &status);
        show_queue(made, status);
    }
    for (int empty = 0; empty < 2; empty++) {
        cl_command_queue made = clCreateCommandQueueWithProperties(
            context, device, empty ? (cl_queue_properties[]){0} : NULL, &status);
        show_queue(made, status);
    }
}

static _Atomic int called;

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *unused) {
    cl_ulong ns;
    (void)unused;
    called =
        status == CL_COMPLETE
            ? clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ns, &ns, NULL) + 100
            : 1;
}

/* The first launch waits for a user event, while later ones on another queue come and go. */
static void events(void) {
    cl_command_queue loose =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem other = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    cl_kernel nothing = make_kernel(program, "nothing", &other);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event held;
    CHECK(launch(loose, add, gate, &held));
    SHOW(references(held));
    CHECK(clSetEventCallback(held, CL_COMPLETE, on_complete, NULL));
    for (int i = 0; i < 200; i++)
        CHECK(launch(queue, nothing, NULL, NULL));
    CHECK(clFinish(queue));
    usleep(100000);
    SHOW(called);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &held));
    while (!called)
        usleep(1000);
    usleep(300000); /* for the implementation to let go of it */
    SHOW(called);
    SHOW(references(held));
}

static void CL_CALLBACK on_destroyed(cl_context destroyed, void *unused) {
    (void)destroyed, (void)unused;
    called = 1;
}

static void destructor(void) {
    cl_context brief = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue its_queue = clCreateCommandQueue(brief, device, 0, NULL);
    cl_mem large = clCreateBuffer(brief, 0, 64 << 20, NULL, NULL);
    CHECK(clSetContextDestructorCallback(brief, on_destroyed, NULL));
    CHECK(clEnqueueFillBuffer(its_queue, large, "x", 1, 0, 64 << 20, ALONE));
    CHECK(clReleaseMemObject(large));
    CHECK(clReleaseCommandQueue(its_queue));
    CHECK(clReleaseContext(brief));
    for (int waited = 0; !called && waited < 10000; waited++)
        usleep(1000);
    SHOW(called);
}

/* A kernel that is compiled already starts late, behind one on another queue. */
static cl_kernel make_slow_kernel(void) {
    const char *text = "kernel void slow(volatile global int *x) { for (int i = 0; i < 4000000; "
                       "i++) x[get_global_id(0)] += i; }";
    cl_program slow = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    CHECK(clBuildProgram(slow, 0, NULL, NULL, NULL, NULL));
    cl_mem other = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    return make_kernel(slow, "slow", &other);
}

static void busy(void) {
    cl_command_queue second = clCreateCommandQueue(context, device, 0, NULL);
    CHECK(launch(second, make_slow_kernel(), NULL, NULL));
    usleep(20000);
    CHECK(launch(queue, add, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clFinish(second));
}

/* Of a kernel's second and third launches, a sample has only one. */
static void add_after_slow_kernels(cl_command_queue theirs) {
    cl_kernel slow = make_slow_kernel();
    for (int i = 0; i < 3; i++)
        CHECK(launch(theirs, slow, NULL, NULL));
    CHECK(launch(queue, add, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clFinish(theirs));
}

static void behind(void) {
    add_after_slow_kernels(queue);
}

static void beside(void) {
    add_after_slow_kernels(clCreateCommandQueue(context, device, 0, NULL));
}

/* Launches one kernel often, and then once with another size of work-group. */
static void resized(void) {
    for (int i = 0; i < 5000; i++)
        CHECK(launch(queue, add, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &(size_t){64}, &(size_t){8}, ALONE));
    CHECK(clFinish(queue));
}

/* Tries sizes of work-group until one is accepted, as a tuner does. */
static void probes(void) {
    for (size_t local = 5; local < 8; local++)
        SHOW(clEnqueueNDRangeKernel(queue, add, 1, NULL, &(size_t){64}, &local, ALONE));
    for (int i = 0; i < 3; i++)
        CHECK(launch(queue, add, NULL, NULL));
    CHECK(clFinish(queue));
}

static void errors(void) {
    cl_int status;
    size_t odd = 7;
    SHOW(launch(NULL, add, NULL, NULL));
    SHOW(clEnqueueNDRangeKernel(queue, add, 1, NULL, &(size_t){64}, &odd, ALONE));
    SHOW(clEnqueueNDRangeKernel(queue, add, 9, NULL, NULL, NULL, ALONE));
    SHOW(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1 << 30, host, ALONE));
    SHOW(
        clEnqueueReadBufferRect(queue, buffer, CL_TRUE, NULL, NULL, NULL, 0, 0, 0, 0, host, ALONE));
    SHOW(clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
    SHOW(clCreateKernel(program, "missing", &status) != NULL);
    SHOW(status);
    SHOW(clCreateProgramWithSource(context, 0, &source, NULL, NULL) != NULL);
    SHOW(clCreateProgramWithIL(context, "no IL", 5, &status) != NULL);
    SHOW(status);
    const char *broken = "kernel void {";
    SHOW(clBuildProgram(clCreateProgramWithSource(context, 1, &broken, NULL, NULL), 0, NULL, NULL,
                        NULL, NULL));
}

static void kernels(void) {
    cl_program part = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL);
    CHECK(launch(queue, make_kernel(linked, "add", &buffer), NULL, NULL));

    size_t bytes;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
    unsigned char *binary = malloc(bytes);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program again = clCreateProgramWithBinary(context, 1, &device, &bytes,
                                                 (const unsigned char **)&binary, NULL, NULL);
    CHECK(clBuildProgram(again, 0, NULL, NULL, NULL, NULL));
    free(binary);

    cl_kernel both[2];
    CHECK(clCreateKernelsInProgram(again, 2, both, NULL));
    for (int i = 0; i < 2; i++) {
        CHECK(clSetKernelArg(both[i], 0, sizeof(cl_mem), &buffer));
        CHECK(clEnqueueTask(queue, both[i], ALONE));
    }
    CHECK(launch(queue, clCloneKernel(add, NULL), NULL, NULL));
    for (int i = 0; i < 6; i++) { /* a released handle comes back as another kernel */
        cl_kernel each = make_kernel(program, i % 2 ? "add" : "nothing", &buffer);
        CHECK(launch(queue, each, NULL, NULL));
        CHECK(clFinish(queue));
        CHECK(clReleaseKernel(each));
    }
    CHECK(clEnqueueNDRangeKernel(queue, make_kernel(program, "nothing", &buffer), 2, NULL,
                                 (size_t[]){48, 5}, NULL, ALONE));
}

static void copies(void) {
    const size_t zero[3] = {0};
    const size_t box[3] = {8, 4, 1};
    cl_mem other = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 100, host, ALONE));
    CHECK(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 200, ALONE));
    CHECK(clEnqueueFillBuffer(queue, other, &(int){7}, 4, 0, 300, ALONE));
    CHECK(clEnqueueReadBuffer(queue, other, CL_TRUE, 0, 400, host, ALONE));
    CHECK(
        clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, box, 0, 0, 0, 0, host, ALONE));
    CHECK(clEnqueueCopyBufferRect(queue, buffer, other, zero, zero, box, 0, 0, 0, 0, ALONE));
    CHECK(clEnqueueReadBufferRect(queue, other, CL_TRUE, zero, zero, box, 0, 0, 0, 0, host, ALONE));

    cl_mem images[2];
    for (int i = 0; i < 2; i++)
        images[i] = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8},
                                  &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 8, 4}, NULL, NULL);
    CHECK(clEnqueueWriteImage(queue, images[0], CL_TRUE, zero, box, 0, 0, host, ALONE));
    CHECK(clEnqueueFillImage(queue, images[1], (cl_uint[]){1, 2, 3, 4}, zero, box, ALONE));
    CHECK(clEnqueueCopyImage(queue, images[0], images[1], zero, zero, box, ALONE));
    CHECK(clEnqueueCopyImageToBuffer(queue, images[1], other, zero, box, 0, ALONE));
    CHECK(clEnqueueCopyBufferToImage(queue, other, images[0], 0, zero, box, ALONE));
    CHECK(clEnqueueReadImage(queue, images[0], CL_TRUE, zero, box, 0, 0, host, ALONE));
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 500, ALONE, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, ALONE));

    char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    CHECK(clEnqueueSVMMemFill(queue, shared, "x", 1, 600, ALONE));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 1000, host, 700, ALONE));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 2000, shared, 800, ALONE));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, shared, 900, ALONE));
    clSVMFree(context, shared);
    SHOW(host[0]);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"queues", queues},         {"events", events}, {"errors", errors},
                 {"destructor", destructor}, {"busy", busy},     {"kernels", kernels},
                 {"copies", copies},         {"behind", behind}, {"beside", beside},
                 {"resized", resized},       {"probes", probes}};
    CHECK(count != 2);
    start();
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    add = make_kernel(program, "add", &buffer);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strcmp(arguments[1], parts[i].name) == 0)
            parts[i].run();
    int *seen = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, ALONE, NULL);
    printf("result: %d\n", *seen);
    return 0;
}
