#include "preload/core/watch.h"

#include "preload/core/intervals.h"
#include "preload/core/own_memory.h"

#include <pthread.h>

extern void *__libc_stack_end;

void watch_thread(void) {
    for (int i = 0; i < SPOOL_THREADS_MAX && !thread.watch; i++) {
        uint32_t nobody = 0;
        if (atomic_compare_exchange_strong(&spool->threads[i].tid, &nobody, spool_thread_id()))
            thread.watch = &spool->threads[i];
    }
    /* glibc keeps a thread's descriptor just above its stack. */
    if (thread.watch)
        thread.watch->stack_top = thread.tid == (uint32_t)spool->pid ? (uintptr_t)__libc_stack_end
                                                                     : (uintptr_t)pthread_self();
}

void watch_python(const struct python_thread *python) {
    if (thread.watch)
        thread.watch->python = *python;
}

void watch_load(const uint64_t *return_slot) {
    thread.load_slot = (uintptr_t)return_slot;
    thread.load_return = return_slot ? *return_slot : 0;
    if (thread.watch) {
        thread.watch->load_number++;
        thread.watch->load_return = thread.load_return;
        atomic_store_explicit(&thread.watch->load_slot, thread.load_slot, memory_order_release);
    }
}

/* The slot may be on the stack of a coroutine that has gone. */
void watch_check_load(const void *stack, uint8_t flags) {
    if (!thread.load_slot)
        return;
    if ((uintptr_t)stack < thread.load_slot &&
        own_memory_holds(thread.load_slot, thread.load_return))
        return;
    interval_end(INTERVAL_LIBRARY_LOAD, (uintptr_t)&thread, flags);
    watch_load(NULL);
}
