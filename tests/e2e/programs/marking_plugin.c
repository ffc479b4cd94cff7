/* Its constructor waits for a thread that makes the first NVTX call. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void *mark(void *unused) {
    nvtxRangePushA("constructing");
    nvtxRangePop();
    return unused;
}

__attribute__((constructor)) static void construct(void) {
    pthread_t other;
    if (pthread_create(&other, NULL, mark, NULL) == 0)
        pthread_join(other, NULL);
}
