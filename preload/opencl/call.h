/* An OpenCL call in progress, and the functions that the shim calls for itself. */
#pragma once

#include "preload/core/api.h"
#include "preload/core/call.h"
#include "preload/core/handle_map.h"
#include "preload/core/lookup.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

/* All are from OpenCL 1.0, so a loader that lacks one is not traced beyond its calls' times. */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(device_info, clGetDeviceInfo)                                                                \
    X(event_info, clGetEventInfo)                                                                  \
    X(event_times, clGetEventProfilingInfo)                                                        \
    X(image_info, clGetImageInfo)                                                                  \
    X(kernel_info, clGetKernelInfo)                                                                \
    X(platform_info, clGetPlatformInfo)                                                            \
    X(queue_info, clGetCommandQueueInfo)                                                           \
    X(release_event, clReleaseEvent)                                                               \
    X(release_queue, clReleaseCommandQueue)                                                        \
    X(retain_event, clRetainEvent)

struct opencl {
#define X(member, name) __typeof__(name) *member; // NOLINT(bugprone-macro-parentheses)
    OPENCL_FUNCTIONS(X)
#undef X
    bool is_whole;
};

extern struct opencl opencl;
extern struct api opencl_api;

/* Asks for a value of `to`'s size, and says whether that worked. */
#define OPENCL_ASK(function, object, name, to)                                                     \
    (opencl.is_whole &&                                                                            \
     opencl.function(object, name, sizeof(__typeof__(*(to))), to, NULL) == CL_SUCCESS)

enum opencl_handle {
    OPENCL_STARTED,  /* a platform, or 1 for the loader: 1 once it has been called */
    OPENCL_CONTEXT,  /* its id */
    OPENCL_DEVICE,   /* its number */
    OPENCL_QUEUE,    /* a struct opencl_queue */
    OPENCL_PROGRAM,  /* a module id */
    OPENCL_KERNEL,   /* its module's id times 2^32, plus its symbol's */
    OPENCL_NAME,     /* the hash of a kernel's name, for a module: the same */
    OPENCL_VARIANT,  /* a hash of what a kernel may be compiled for, for a symbol: 1 */
    OPENCL_VARIANTS, /* a symbol: how many of those */
    OPENCL_BUILT,    /* a module: 1 */
    OPENCL_WATCHED,  /* a context's id: 1 if it has a destructor callback, 2 once it was released */
    OPENCL_LAUNCHED, /* a symbol, for a context: 1 */
};

extern struct handle_map opencl_handles;

static inline uint64_t opencl_get(enum opencl_handle kind, uint64_t handle, uint32_t scope) {
    return handle_map_get(&opencl_handles, handle, (uint64_t)scope << 8 | kind);
}

static inline void opencl_set(enum opencl_handle kind, uint64_t handle, uint32_t scope,
                              uint64_t value) {
    handle_map_set(&opencl_handles, handle, (uint64_t)scope << 8 | kind, value,
                   (struct handle_owner){0});
}

struct opencl_call {
    struct call base;
    uint8_t flags;
    uint64_t bytes;
    cl_command_queue queue;
    const struct opencl_queue *known_queue; /* NULL if it had not been seen before the call */
    uint64_t identity; /* of a launch's kernel, as in OPENCL_KERNEL, or likewise 0 */
    uint32_t weight;   /* how many launches this one stands for, if it was drawn for the sample */
    cl_event *event;   /* where the command's event will be, if it is to be timed */
    cl_event own_event;
};

/* False if the call is to go straight through. */
static inline bool opencl_enter(struct opencl_call *call, uint32_t id, bool unused) {
    (void)unused;
    if (!api_is_traced(&opencl_api)) {
        /* From a callback of the program's, inside another call. */
        if (thread.inside && hooks[id - 1].flags & HOOK_STARTS_DEVICE_WORK &&
            session_is_recording())
            atomic_fetch_add(&spool->lost_records, 1);
        return false;
    }
    call_enter(&call->base, id);
    call->flags = 0;
    call->bytes = 0;
    return true;
}

static inline void opencl_call_start(struct opencl_call *call) {
    call_start(&call->base);
}

void opencl_leave(struct opencl_call *call, cl_int status, bool quiet);

static inline void opencl_note_bytes(struct opencl_call *call, uint64_t bytes) {
    call->flags |= CALL_HAS_BYTES;
    call->bytes = bytes;
}

/* The loader's first call starts it, and a platform's first request for devices starts that. */
void opencl_started(struct opencl_call *call, cl_platform_id platform);
