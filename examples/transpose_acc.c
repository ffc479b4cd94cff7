/* The same transpose in OpenACC, with the copies inside each timed pass. */
#include <openacc.h>
#include <stdio.h>
#include <time.h>

enum { SIDE = 4096, PASSES = 5 };

static float matrix[SIDE][SIDE];
static float result[SIDE][SIDE];

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void transpose(void) {
#pragma acc parallel loop collapse(2) copyin(matrix) copyout(result)
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            result[column][row] = matrix[row][column];
}

int main(void) {
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            matrix[row][column] = (float)((row * SIDE + column) % 9973);

    acc_init(acc_device_nvidia);
    for (int pass = 1; pass <= PASSES; pass++) {
        double start_ms = now_ms();
        transpose();
        printf("pass %d: %.1f ms, from %.3f\n", pass, now_ms() - start_ms, start_ms);
    }

    long wrong = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            wrong += result[column][row] != matrix[row][column];
    printf("result: %ld wrong\n", wrong);
    return wrong != 0;
}
