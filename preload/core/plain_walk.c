#include "preload/core/plain_walk.h"

#include "preload/core/own_memory.h"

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

static _Thread_local bool is_at_dead_end __attribute__((tls_model("initial-exec")));

const void *__real__Unwind_Find_FDE(void *address, void *bases);
const void *__wrap__Unwind_Find_FDE(void *address, void *bases);

/* The linker sends the unwinder here, with a return address less one. Told that this has no entry,
 * it would read the code there, to see whether that returns from a signal. So an address that can't
 * be read gets an entry of ours, and add_frame ends the walk before that is followed. */
__attribute__((used)) const void *__wrap__Unwind_Find_FDE(void *address, void *bases) {
    const void *entry = __real__Unwind_Find_FDE(address, bases);
    if (entry)
        return entry;
    char code[16];
    struct own_memory memory = own_memory_open();
    is_at_dead_end = !memory.reader.read(&memory.reader, (uintptr_t)address + 1, code, sizeof code);
    return is_at_dead_end ? __real__Unwind_Find_FDE((void *)plain_walk, bases) : NULL;
}

struct walk {
    void **addresses;
    int count;
    int capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (!address || is_at_dead_end || walk->count == walk->capacity)
        return _URC_END_OF_STACK;
    walk->addresses[walk->count++] = (void *)address;
    return _URC_NO_REASON;
}

int plain_walk(void **addresses, int capacity) {
    struct walk walk = {addresses, 0, capacity};
    is_at_dead_end = false;
    _Unwind_Backtrace(add_frame, &walk);
    return walk.count;
}
