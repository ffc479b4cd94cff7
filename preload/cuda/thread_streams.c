#include "preload/cuda/thread_streams.h"

#include "preload/cuda/handles.h"

enum { CONTEXTS_MAX = 8 };

/* The ids of contexts are never used again, so the entry of one that has ended is harmless. */
static _Thread_local struct cuda_stream streams[CONTEXTS_MAX]
    __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static bool have_exit_key;

/* A later destructor may launch again, and must not take that for a repeat in an ended stream. */
static void on_thread_exit(void *unused) {
    (void)unused;
    bool was_inside = thread.inside;
    thread.inside = true;
    cuda_handles.changes++;
    for (struct cuda_stream *each = streams; each < streams + CONTEXTS_MAX && each->id; each++) {
        struct record_head end = {.type = RECORD_STREAM_END, .id = each->id, .ticks = clock_now()};
        if (session_is_recording())
            spool_write(&end, sizeof end, false);
        *each = (struct cuda_stream){0};
    }
    thread.inside = was_inside;
}

static void make_exit_key(void) {
    have_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

struct cuda_stream cuda_thread_stream(struct cuda_call *call, struct cuda_context context) {
    struct cuda_stream *each = streams;
    while (each < streams + CONTEXTS_MAX && each->id && each->context != context.id)
        each++;
    if (each == streams + CONTEXTS_MAX)
        return (struct cuda_stream){0};
    if (!each->id) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        call_mark_slow(&call->base);
        pthread_once(&once, make_exit_key);
        if (have_exit_key)
            pthread_setspecific(exit_key, streams);
        *each = (struct cuda_stream){api_define_stream(context.id, context.device), context.id};
    }
    return *each;
}
