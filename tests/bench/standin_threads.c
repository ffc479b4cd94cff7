/* standin_threads COUNT: that many threads, one after another, each launch twice into their own
 * stream on the stand-in driver. Halfway and at the end, it prints a line and waits for one, so
 * that its memory can be read. */
#include "tests/e2e/programs/common.h"

#include <pthread.h>

static void *work(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    launch(1, CU_STREAM_PER_THREAD);
    launch(1, CU_STREAM_PER_THREAD);
    return unused;
}

int main(int count, char **arguments) {
    CHECK(count != 2);
    start();
    for (int half = 1; half <= 2; half++) {
        for (long left = strtol(arguments[1], NULL, 10) / 2; left > 0; left--) {
            pthread_t thread;
            CHECK(pthread_create(&thread, NULL, work, NULL));
            CHECK(pthread_join(thread, NULL));
        }
        printf("half %d\n", half);
        fflush(stdout);
        (void)getchar();
    }
    return 0;
}
