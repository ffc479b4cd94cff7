/* The transpose of transposes.cu in OpenACC, with the data on the device, timed by CUDA events. */
#include <cuda.h>
#include <stdio.h>

enum { SIDE = 4096, PASSES = 50 };

static float in[SIDE][SIDE];
static float out[SIDE][SIDE];

static void transpose(void) {
#pragma acc parallel loop gang vector collapse(2) present(in, out)
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            out[column][row] = in[row][column];
}

int main(void) {
    CUevent start;
    CUevent end;
    float ms = 0;
    int failed = 0;
#pragma acc data copyin(in) create(out)
    {
        transpose();
        failed |= cuEventCreate(&start, 0) || cuEventCreate(&end, 0) || cuEventRecord(start, NULL);
        for (int pass = 0; pass < PASSES; pass++)
            transpose();
        failed |= failed || cuEventRecord(end, NULL) || cuEventSynchronize(end) ||
                  cuEventElapsedTime(&ms, start, end);
    }
    printf("transpose: %.1f us\n", ms * 1000 / PASSES);
    return failed;
}
