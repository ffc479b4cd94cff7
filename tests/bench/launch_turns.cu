// usage: launch_turns ORDERS ANSWERS [graph]. For each line that it reads it takes a turn, and
// answers with JSON: start-up and the first launch on the first, and a warm launch, or a graph's
// replay, on the others.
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

static cudaGraphExec_t make_graph() {
    constexpr int NODES = 500;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < NODES; i++)
        nothing<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&ready, graph));
    return ready;
}

// Each is waited for, as a server waits for each token.
static double replay_us(cudaGraphExec_t graph) {
    constexpr int REPLAYS = 20;
    double before_us = now_us();
    for (int i = 0; i < REPLAYS; i++) {
        CHECK(cudaGraphLaunch(graph, nullptr));
        CHECK(cudaDeviceSynchronize());
    }
    return (now_us() - before_us) / REPLAYS;
}

int main(int count, char **arguments) {
    CHECK(count < 3);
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

    cudaGraphExec_t graph = count > 3 ? make_graph() : nullptr;

    // Only this thread is bound, and only now that the tools have started their own.
    while (fscanf(orders, "%d", &processor) == 1) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(processor, &only);
        CHECK(sched_setaffinity(0, sizeof only, &only));
        fprintf(answers, "{\"warm\": %.4f}\n", graph ? replay_us(graph) : warm_launch_us());
    }
}
