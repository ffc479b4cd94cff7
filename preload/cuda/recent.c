#include "preload/cuda/recent.h"

#include <sys/mman.h>

#define TABLE_BYTES (sizeof(struct recent_launch) * 2 << RECENT_PAIR_BITS)

_Thread_local struct recent_launches cuda_recent;

static pthread_key_t exit_key;
static bool have_exit_key;

static void on_thread_exit(void *table) {
    cuda_recent.table = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    munmap(table, TABLE_BYTES);
}

static void make_exit_key(void) {
    have_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

/* It is not thread-local data, which would come out of every thread's stack. */
static bool make_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    if (!have_exit_key)
        return false;
    void *table =
        mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return false;
    if (pthread_setspecific(exit_key, table) != 0) {
        munmap(table, TABLE_BYTES);
        return false;
    }
    cuda_recent.table = table;
    return true;
}

void cuda_recent_remember(const struct recent_launch *launch, uint64_t end_ticks) {
    if (!cuda_recent.table && !make_table())
        return;
    struct recent_launch *pair = cuda_recent_pair(launch->function, launch->stream, launch->shape);
    bool first_is_another = pair->function && pair->changes == launch->changes &&
                            pair->place.chunks_left == thread.chunks_left &&
                            !cuda_recent_is(pair, launch->function, launch->stream, launch->shape);
    if (first_is_another)
        pair[1] = pair[0];
    pair[0] = *launch;
    if (launch->trusted_ticks)
        cuda_recent.context_seen_ticks = end_ticks;
}
