/* launcher THREADS LAUNCHES [ROUNDS]: in each round, new threads each make that many launches. */
#include "tests/e2e/programs/common.h"

#include <pthread.h>

static long launches;

static __attribute__((noinline)) void *work(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    for (long i = 0; i < launches; i++)
        launch(1 + i % 7, NULL); /* the call site */
    return unused;
}

int main(int count, char **arguments) {
    long threads = strtol(arguments[1], NULL, 10);
    long rounds = count > 3 ? strtol(arguments[3], NULL, 10) : 1;
    launches = strtol(arguments[2], NULL, 10);
    start();
    for (long round = 0; round < rounds; round++) {
        pthread_t others[64];
        for (long i = 1; i < threads; i++)
            CHECK(pthread_create(&others[i], NULL, work, NULL));
        work(NULL);
        for (long i = 1; i < threads; i++)
            CHECK(pthread_join(others[i], NULL));
    }
    CHECK(cuCtxSynchronize());
    return 0;
}
