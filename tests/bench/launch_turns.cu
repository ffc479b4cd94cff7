// usage: launch_turns ORDERS ANSWERS. For each line that it reads it takes a turn, and answers with
// JSON: start-up and the first launch on the first, and a warm launch on the others.
#include "../gpu/programs/check.h"

#include <chrono>

#include <sched.h>

__global__ void nothing() {
}

static double now_us() {
    using namespace std::chrono;
    return duration<double, std::micro>(steady_clock::now().time_since_epoch()).count();
}

static double warm_launch_us() {
    // Few enough for the launch queue, so that the host never waits for the device.
    constexpr int BURST = 500;
    constexpr int BURSTS = 10;
    double total_us = 0;
    for (int burst = 0; burst < BURSTS; burst++) {
        double before_us = now_us();
        for (int i = 0; i < BURST; i++)
            nothing<<<1, 1>>>();
        total_us += now_us() - before_us;
        CHECK(cudaDeviceSynchronize());
    }
    return total_us / BURSTS / BURST;
}

int main(int count, char **arguments) {
    CHECK(count != 3);
    FILE *orders = fopen(arguments[1], "r");
    FILE *answers = fopen(arguments[2], "w");
    CHECK(!orders || !answers || setvbuf(answers, nullptr, _IOLBF, 0));
    fputs("{}\n", answers);

    int processor;
    CHECK(fscanf(orders, "%d", &processor) != 1);
    double start_us = now_us();
    void *memory;
    CHECK(cudaMalloc(&memory, 1));
    double started_us = now_us();
    nothing<<<1, 1>>>();
    double first_us = now_us() - started_us;
    CHECK(cudaDeviceSynchronize());
    fprintf(answers, "{\"start_up\": %.1f, \"first\": %.1f}\n", started_us - start_us, first_us);

    // Only this thread is bound, and only now that the tools have started their own.
    while (fscanf(orders, "%d", &processor) == 1) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(processor, &only);
        CHECK(sched_setaffinity(0, sizeof only, &only));
        fprintf(answers, "{\"warm\": %.4f}\n", warm_launch_us());
    }
}
