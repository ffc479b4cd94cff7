/* launch_loop_cl COUNT [WAY]: launches an empty kernel in bursts of 500. Prints the time for a
 * launch, and what is left over afterwards. Any event is dropped at once.
 *
 *   plain       no launch has an event
 *   own_events  every other launch has one
 *   profiling   none has, but the queue has profiling on
 *   profiled    every launch has one, and the queue has profiling on */
#include "tests/opencl/programs/common.h"

#include <malloc.h>
#include <time.h>

enum { BURST = 500 };

static int launches_for_an_event; /* 0 for none */

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void burst(cl_command_queue queue, cl_kernel kernel) {
    for (int i = 0; i < BURST; i++) {
        cl_event event;
        int keeps = launches_for_an_event && i % launches_for_an_event == 0;
        CHECK(launch(queue, kernel, NULL, keeps ? &event : NULL));
        if (keeps)
            CHECK(clReleaseEvent(event));
    }
    CHECK(clFinish(queue));
}

int main(int count, char **arguments) {
    long launches = count > 1 ? strtol(arguments[1], NULL, 10) : 100000;
    const char *way = count > 2 ? arguments[2] : "plain";
    int is_profiled = strcmp(way, "profiled") == 0 || strcmp(way, "profiling") == 0;
    launches_for_an_event = strcmp(way, "profiled") == 0     ? 1
                            : strcmp(way, "own_events") == 0 ? 2
                                                             : 0;
    start();
    cl_command_queue queue =
        clCreateCommandQueue(context, device, is_profiled ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 4096, NULL, NULL);
    cl_kernel kernel = make_kernel(program, "nothing", &buffer);
    burst(queue, kernel);

    size_t heap_bytes = mallinfo2().uordblks;
    double start_ns = now_ns();
    for (long done = BURST; done < launches; done += BURST)
        burst(queue, kernel);
    double each_ns = (now_ns() - start_ns) / (double)(launches - BURST);

    cl_uint references;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof references, &references,
                                NULL));
    printf("{\"launch_ns\": %.0f, \"heap_growth\": %ld, \"queue_references\": %u}\n", each_ns,
           (long)(mallinfo2().uordblks - heap_bytes), references);
    return 0;
}
