#include "preload/opencl/queues.h"

#include "preload/core/debug.h"
#include "preload/core/own_stack.h"

#include <stdlib.h>

enum { FIRST_DEVICE = 100, TEXT_BYTES = 256 }; /* CUDA's devices keep their own numbers, from 0 */

void opencl_context_made(struct opencl_call *call, cl_context context) {
    call_add_phase(&call->base, PHASE_CONTEXT_CREATE);
    opencl_set(OPENCL_CONTEXT, (uintptr_t)context, 0, api_new_id(ID_CONTEXT));
}

void opencl_context_watched(cl_context context) {
    uint64_t id = opencl_get(OPENCL_CONTEXT, (uintptr_t)context, 0);
    if (!opencl_get(OPENCL_WATCHED, id, 0))
        opencl_set(OPENCL_WATCHED, id, 0, 1);
}

struct queue_on_device {
    struct opencl_queue *known;
    cl_device_id device;
};

static void describe_device(void *argument) {
    static _Atomic int32_t device_count;
    const struct queue_on_device *pair = argument;
    struct opencl_queue *known = pair->known;
    cl_device_id device = pair->device;
    char platform_name[TEXT_BYTES] = "";
    cl_platform_id platform;
    if (OPENCL_ASK(device_info, device, CL_DEVICE_PLATFORM, &platform))
        (void)OPENCL_ASK(platform_info, platform, CL_PLATFORM_NAME, &platform_name);
    known->compiles_late = strcmp(platform_name, "Portable Computing Language") == 0;

    known->device = (int32_t)opencl_get(OPENCL_DEVICE, (uintptr_t)device, 0);
    if (known->device)
        return;
    known->device = FIRST_DEVICE + atomic_fetch_add(&device_count, 1);
    opencl_set(OPENCL_DEVICE, (uintptr_t)device, 0, (uint64_t)known->device);
    char text[TEXT_BYTES];
    if (OPENCL_ASK(device_info, device, CL_DEVICE_NAME, &text))
        spool_fact("device_%d=%s", known->device, text);
    if (OPENCL_ASK(device_info, device, CL_DRIVER_VERSION, &text))
        spool_fact("platform_%d=%s %s", known->device, platform_name, text);
    cl_uint units;
    cl_device_type type;
    if (OPENCL_ASK(device_info, device, CL_DEVICE_MAX_COMPUTE_UNITS, &units) &&
        OPENCL_ASK(device_info, device, CL_DEVICE_TYPE, &type))
        api_describe_device(known->device, (struct device_limits){
                                               units, .is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0});
}

/* An entry outlives its queue, as events may. It is used again when the handle is. */
static struct opencl_queue *define(struct opencl_call *call, cl_command_queue queue) {
    call_mark_slow(&call->base);
    struct opencl_queue *known = (struct opencl_queue *)opencl_queue_find(queue);
    if (known) {
        struct record_head end = {
            .type = RECORD_STREAM_END, .id = known->stream, .ticks = clock_now()};
        spool_write(&end, sizeof end, false);
    } else if (!(known = malloc(sizeof *known))) {
        return NULL;
    }
    *known = (struct opencl_queue){.device = -1};
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties flags;
    if (OPENCL_ASK(queue_info, queue, CL_QUEUE_CONTEXT, &context))
        known->context = (uint32_t)opencl_get(OPENCL_CONTEXT, (uintptr_t)context, 0);
    if (OPENCL_ASK(queue_info, queue, CL_QUEUE_DEVICE, &device))
        own_stack_run(describe_device, &(struct queue_on_device){known, device});
    if (config.gpu != GPU_OFF && OPENCL_ASK(queue_info, queue, CL_QUEUE_PROPERTIES, &flags)) {
        known->is_timed = flags & CL_QUEUE_PROFILING_ENABLE;
        known->is_in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    }
    known->stream = api_define_stream(known->context, known->device);
    opencl_set(OPENCL_QUEUE, (uintptr_t)queue, 0, (uintptr_t)known);
    return known;
}

const struct opencl_queue *opencl_queue_discover(struct opencl_call *call, cl_command_queue queue) {
    const struct opencl_queue *known = opencl_queue_find(queue);
    return known ? known : define(call, queue);
}

static bool wants_profiling(cl_command_queue_properties flags) {
    return config.gpu != GPU_OFF && opencl.is_whole &&
           !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

/* A queue that was made unseen must not inherit what we knew of one that had its handle. */
static cl_command_queue pass_on(cl_command_queue queue) {
    if (opencl_queue_find(queue))
        opencl_set(OPENCL_QUEUE, (uintptr_t)queue, 0, 0);
    return queue;
}

static struct opencl_queue *finish(struct opencl_call *call, cl_command_queue queue, bool hides,
                                   cl_int status, cl_int *error) {
    call_stop(&call->base);
    struct opencl_queue *known = queue ? define(call, queue) : NULL;
    if (known)
        known->hides_profiling = hides;
    if (error)
        *error = status;
    opencl_leave(call, status, false);
    return known;
}

/* Every device has to offer profiling, so asking for it makes no call fail. */
cl_command_queue opencl_make_queue(__typeof__(clCreateCommandQueue) *real, uint32_t id,
                                   cl_context context, cl_device_id device,
                                   cl_command_queue_properties flags, cl_int *error) {
    struct opencl_call call;
    if (!opencl_enter(&call, id, false))
        return pass_on(real(context, device, flags, error));
    cl_int status = CL_SUCCESS;
    opencl_call_start(&call);
    bool hides = wants_profiling(flags);
    cl_command_queue queue =
        real(context, device, hides ? flags | CL_QUEUE_PROFILING_ENABLE : flags, &status);
    finish(&call, queue, hides, status, error);
    return queue;
}

/* Returns the length of the list as it was given, with its final 0, or -1 to leave it alone. */
static int add_profiling(const cl_queue_properties *given,
                         cl_queue_properties changed[QUEUE_PROPERTIES_MAX + 2]) {
    int count = 0;
    int flags_at = -1;
    for (; given && given[count]; count += 2) {
        if (count + 2 >= QUEUE_PROPERTIES_MAX)
            return -1;
        changed[count] = given[count];
        changed[count + 1] = given[count + 1];
        flags_at = given[count] == CL_QUEUE_PROPERTIES ? count + 1 : flags_at;
    }
    memset(changed + count, 0, 3 * sizeof *changed);
    if (flags_at < 0) {
        changed[count] = CL_QUEUE_PROPERTIES;
        flags_at = count + 1;
    }
    if (!wants_profiling(changed[flags_at]))
        return -1;
    changed[flags_at] |= CL_QUEUE_PROFILING_ENABLE;
    return given ? count + 1 : 0;
}

/* Given a list that is only its final 0, PoCL gives that back and NVIDIA nothing. So a queue is
 * made as asked, to see which. Returns 1, 0, or -1 if that failed. */
static int echoed_length(cl_command_queue trial) {
    size_t bytes = 0;
    if (!trial)
        return -1;
    opencl.queue_info(trial, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &bytes);
    opencl.release_queue(trial);
    return bytes > 0;
}

cl_command_queue opencl_make_queue_with(__typeof__(clCreateCommandQueueWithProperties) *real,
                                        uint32_t id, cl_context context, cl_device_id device,
                                        const cl_queue_properties *properties, cl_int *error) {
    struct opencl_call call;
    if (!opencl_enter(&call, id, false))
        return pass_on(real(context, device, properties, error));
    cl_queue_properties changed[QUEUE_PROPERTIES_MAX + 2];
    int count = add_profiling(properties, changed);
    cl_int status = CL_SUCCESS;
    opencl_call_start(&call);
    if (count == 1)
        count = echoed_length(real(context, device, properties, &status));
    cl_command_queue queue = status == CL_SUCCESS
                                 ? real(context, device, count >= 0 ? changed : properties, &status)
                                 : NULL;
    struct opencl_queue *known = finish(&call, queue, count >= 0, status, error);
    if (known && count >= 0) {
        known->has_list = true;
        known->property_count = (size_t)count;
        if (count)
            memcpy(known->properties, properties, (size_t)count * sizeof *properties);
    }
    return queue;
}

static __typeof__(clCreateCommandQueueWithProperties) *_Atomic real_extension_maker;

static cl_command_queue make_queue_by_extension(cl_context context, cl_device_id device,
                                                const cl_queue_properties *properties,
                                                cl_int *error) {
    uint32_t id = (uint32_t)(hook_find("clCreateCommandQueueWithProperties") - hooks) + 1;
    return opencl_make_queue_with(real_extension_maker, id, context, device, properties, error);
}

void *opencl_wrap_extension(const char *name, void *function) {
    if (!function || thread.inside)
        return function;
    if (strncmp(name, "clEnqueue", strlen("clEnqueue")) == 0 && session_is_recording()) {
        int saved_errno = errno;
        debug_line("%s is passed untouched, as it is an extension", name);
        spool_fact("untraced_%s=it is an extension, which the program may have used", name);
        errno = saved_errno;
    }
    __typeof__(clCreateCommandQueueWithProperties) *bound = NULL;
    if (strcmp(name, "clCreateCommandQueueWithPropertiesKHR") == 0 &&
        (atomic_compare_exchange_strong(&real_extension_maker, &bound, function) ||
         bound == function))
        return make_queue_by_extension;
    return function;
}

static cl_int answer_with_list(const struct opencl_queue *known, size_t room, void *value,
                               size_t *bytes) {
    size_t needed = known->property_count * sizeof *known->properties;
    if (value && room < needed)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, known->properties, needed);
    if (bytes)
        *bytes = needed;
    return CL_SUCCESS;
}

cl_int opencl_queue_info(__typeof__(clGetCommandQueueInfo) *real, cl_command_queue queue,
                         cl_command_queue_info name, size_t room, void *value, size_t *bytes) {
    const struct opencl_queue *known = opencl_queue_find(queue);
    if (!known || !known->hides_profiling)
        return real(queue, name, room, value, bytes);
    size_t length;
    if (name == CL_QUEUE_PROPERTIES_ARRAY && known->has_list &&
        real(queue, name, 0, NULL, &length) == CL_SUCCESS)
        return answer_with_list(known, room, value, bytes);
    cl_int status = real(queue, name, room, value, bytes);
    if (status == CL_SUCCESS && value && name == CL_QUEUE_PROPERTIES) {
        cl_command_queue_properties flags;
        memcpy(&flags, value, sizeof flags);
        flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
        memcpy(value, &flags, sizeof flags);
    }
    return status;
}

bool opencl_hides_profiling_of(cl_event event) {
    cl_command_queue queue;
    const struct opencl_queue *known =
        event && OPENCL_ASK(event_info, event, CL_EVENT_COMMAND_QUEUE, &queue)
            ? opencl_queue_find(queue)
            : NULL;
    return known && known->hides_profiling;
}
