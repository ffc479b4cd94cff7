/* standin_kernels COUNT: launches that many distinct kernels on the stand-in driver, each once cold
 * and a few times warm, and prints as JSON when it ended. */
#include "common/ticks.h"
#include "tests/e2e/programs/common.h"

enum { IN_A_LIBRARY = 500, LAUNCHES_OF_EACH = 3 };

int main(int count, char **arguments) {
    CHECK(count != 2);
    long kernels = strtol(arguments[1], NULL, 10);
    start();
    for (long first = 0; first < kernels; first += IN_A_LIBRARY) {
        CUlibrary library;
        CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
        for (long number = first; number < kernels && number < first + IN_A_LIBRARY; number++) {
            char name[64];
            snprintf(name, sizeof name, "_Z13fused_%07ldPfPKf", number);
            CHECK(cuLibraryGetKernel(&kernel, library, name));
            for (int i = 0; i < LAUNCHES_OF_EACH; i++)
                launch(1 + number % 64, NULL);
        }
        CHECK(cuCtxSynchronize());
        CHECK(cuLibraryUnload(library));
    }
    printf("{\"end_s\": %.4f}\n", (double)clock_read_ns(CLOCK_MONOTONIC) / 1e9);
    return 0;
}
