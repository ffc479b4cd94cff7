/* Device times, from the events of commands. We hold each event until a later call of the
 * program's finds it complete: no thread, callback or wait is added. With ACCSPY_GPU=sampled, only
 * a few launches get an event. */
#pragma once

#include "preload/opencl/queues.h"

struct timed_command {
    cl_event event;
    uint64_t ticks;       /* of the call's record */
    int64_t call_ns;      /* from when the call began until then */
    uint32_t correlation; /* 0 if it is held only to see whether it was compiled late */
    uint32_t weight;      /* of a sample, and otherwise 0 */
    int32_t device;
    uint32_t context;
    uint32_t stream;
    uint32_t symbol;
    bool is_kernel;
    bool may_compile; /* between the device's taking it and its start */
    bool may_load;
    union {
        struct launch_shape launch;
        struct copy_shape copy;
    };
};

/* Begins a command that is left untimed, unless opencl_work_time follows. */
static inline void opencl_work_begin(struct opencl_call *call, cl_command_queue queue) {
    call->queue = queue;
    call->known_queue = opencl_queue_find(queue);
    call->event = NULL;
    call->own_event = NULL;
}

/* Given the program's own place for the event, or NULL, returns where the call is to leave it. */
cl_event *opencl_work_time(struct opencl_call *call, cl_event *event);

/* Only for a command that was accepted. NULL if memory has run out. */
static inline const struct opencl_queue *opencl_work_queue(struct opencl_call *call) {
    if (!call->known_queue)
        call->known_queue = opencl_queue_discover(call, call->queue);
    return call->known_queue;
}

/* Writes the record of a command that was accepted, and sees to its device time. */
void opencl_work_done(struct opencl_call *call, struct record_op *op, size_t bytes,
                      struct timed_command command);

/* Writes the times of those that are complete, and lets their events go. */
void opencl_events_collect(void);

/* An event keeps its context alive. If the program can see when that ends, we must hold none of
 * the context's events from its first release on, finished or not. */
void opencl_context_releasing(cl_context context);

/* The device has work whose times we won't know, so a kernel's late start may be a wait for that.
 * `queue` is NULL if it is unknown. */
void opencl_note_untimed_work(const struct opencl_queue *queue);

/* The same as opencl_events_collect if `is_count`, outside a traced call: our events add to other
 * objects' counts. */
void opencl_events_before_count(bool is_count);

cl_int opencl_event_info(__typeof__(clGetEventInfo) *real, cl_event event, cl_event_info name,
                         size_t room, void *value, size_t *bytes);

/* In a forked child. */
void opencl_events_forget(void);
