// A graph is instantiated when it is first needed, and uploaded by its first replay.
// The fix does both before the loop.
#include "gallery.h"

__global__ void increment(float *data) {
    *data += 1;
}

int main(int count, char **arguments) {
    bool fix = wants_fix(count, arguments);
    float *data = device_floats(1);
    cudaStream_t stream;
    cudaGraph_t graph;
    CHECK(cudaStreamCreate(&stream));
    increment<<<1, 1, 0, stream>>>(data);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 2000; node++)
        increment<<<1, 1, 0, stream>>>(data);
    CHECK(cudaStreamEndCapture(stream, &graph));

    cudaGraphExec_t ready = nullptr;
    if (fix) {
        CHECK(cudaGraphInstantiate(&ready, graph));
        CHECK(cudaGraphLaunch(ready, stream));
    }
    time_passes([&] {
        if (!ready)
            CHECK(cudaGraphInstantiate(&ready, graph));
        CHECK(cudaGraphLaunch(ready, stream));
    });
}
