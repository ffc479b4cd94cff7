/* events_cl poll|callback [read]: a loop that waits for its kernel in no OpenCL call. */
#include "tests/opencl/programs/common.h"

#include <semaphore.h>
#include <unistd.h>

static sem_t done;

static void CL_CALLBACK on_done(cl_event event, cl_int status, void *argument) {
    (void)event, (void)status, (void)argument;
    sem_post(&done);
}

static void poll_until_done(cl_event event) {
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE;) {
        usleep(2000);
        CHECK(
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
}

int main(int count, char **arguments) {
    CHECK(count < 2 || sem_init(&done, 0, 0) != 0);
    start();
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 256, NULL, NULL);
    cl_kernel kernel = make_kernel(program, "add", &buffer);
    for (int pass = 0; pass < 8; pass++) {
        cl_event event;
        CHECK(launch(queue, kernel, NULL, &event));
        if (strcmp(arguments[1], "poll") == 0) {
            poll_until_done(event);
        } else {
            CHECK(clSetEventCallback(event, CL_COMPLETE, on_done, NULL));
            sem_wait(&done);
        }
        CHECK(clReleaseEvent(event));
        int result;
        if (count > 2)
            CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, ALONE));
    }
    return 0;
}
