#include "preload/core/plain_walk.h"

#include <pthread.h>
#include <stdint.h>
#include <unwind.h>

/* Kept, as finding the main thread's takes a reading of /proc/self/maps. */
static _Thread_local struct {
    void *bottom;
    size_t bytes;
} stack __attribute__((tls_model("initial-exec")));

bool plain_walk_is_safe(const void *place) {
    pthread_attr_t attributes;
    if (!stack.bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.bottom, &stack.bytes);
        pthread_attr_destroy(&attributes);
    }
    return !stack.bytes || (uintptr_t)place - (uintptr_t)stack.bottom < stack.bytes;
}

struct walk {
    void **addresses;
    int count;
    int capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (!address || walk->count == walk->capacity)
        return _URC_END_OF_STACK;
    walk->addresses[walk->count++] = (void *)address;
    return _URC_NO_REASON;
}

int plain_walk(void **addresses, int capacity) {
    struct walk walk = {addresses, 0, capacity};
    _Unwind_Backtrace(add_frame, &walk);
    return walk.count;
}
