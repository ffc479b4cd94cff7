// usage: launch_loop [BURSTS]. Makes 500 launches for each, and prints as JSON how many it made and
// when it had finished.
#include "../gpu/programs/check.h"

#include <chrono>

__global__ void nothing() {
}

int main(int count, char **arguments) {
    constexpr int BURST = 500;
    int bursts = count > 1 ? atoi(arguments[1]) : 200;
    for (int burst = 0; burst < bursts; burst++) {
        for (int i = 0; i < BURST; i++)
            nothing<<<1, 1>>>();
        CHECK(cudaDeviceSynchronize());
    }
    std::chrono::duration<double, std::micro> end =
        std::chrono::steady_clock::now().time_since_epoch();
    printf("{\"launches\": %d, \"end_us\": %.0f}\n", bursts * BURST, end.count());
}
