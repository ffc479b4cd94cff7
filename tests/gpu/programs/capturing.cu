// One thread captures graphs in the global mode, while another launches and waits. Then the device
// is reset with kernels under way, and used again.
#include "check.h"

#include <atomic>
#include <thread>

__global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

int main() {
    cudaStream_t captured, busy;
    CHECK(cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&busy, cudaStreamNonBlocking));
    spin<<<1, 1, 0, captured>>>(500000);
    std::atomic<bool> done{false};
    std::thread other([&] {
        for (int i = 0; i < 2000; i++)
            spin<<<1, 1, 0, busy>>>(500000);
        done = true;
    });
    size_t most_nodes = 0;
    while (!done) {
        cudaGraph_t graph;
        size_t nodes;
        spin<<<1, 1, 0, captured>>>(500000);
        CHECK(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
        for (int i = 0; i < 50; i++)
            spin<<<1, 1, 0, captured>>>(500000);
        CHECK(cudaStreamEndCapture(captured, &graph));
        CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
        CHECK(cudaGraphDestroy(graph));
        most_nodes = nodes > most_nodes ? nodes : most_nodes;
    }
    other.join();
    CHECK(cudaDeviceReset());
    for (int i = 0; i < 300; i++)
        spin<<<1, 1>>>(500000);
    CHECK(cudaDeviceSynchronize());
    printf("result: %zu nodes\n", most_nodes);
}
