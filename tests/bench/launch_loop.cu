// Prints, as JSON, what start-up, the first launch and a warm launch cost by its own clock.
#include "../gpu/programs/check.h"

#include <chrono>

__global__ void nothing() {
}

static double now_us() {
    using namespace std::chrono;
    return duration<double, std::micro>(steady_clock::now().time_since_epoch()).count();
}

int main(int count, char **arguments) {
    // Few enough for the launch queue, so that the host never waits for the device.
    constexpr int BURST = 500;
    int bursts = count > 1 ? atoi(arguments[1]) : 200;

    double start_us = now_us();
    void *memory;
    CHECK(cudaMalloc(&memory, 1));
    double started_us = now_us();
    nothing<<<1, 1>>>();
    double first_us = now_us() - started_us;
    CHECK(cudaDeviceSynchronize());

    double total_us = 0;
    for (int burst = 0; burst < bursts; burst++) {
        double before_us = now_us();
        for (int i = 0; i < BURST; i++)
            nothing<<<1, 1>>>();
        total_us += now_us() - before_us;
        CHECK(cudaDeviceSynchronize());
    }
    printf("{\"start_up_us\": %.1f, \"first_us\": %.1f, \"warm_us\": %.4f, \"launches\": %d}\n",
           started_us - start_us, first_us, total_us / bursts / BURST, bursts * BURST + 1);
}
