/* Stream ids are our own: cuStreamGetId on a capturing stream invalidates the capture. */
#include "preload/cuda/contexts.h"

#include "preload/core/own_stack.h"
#include "preload/cuda/allocations.h"
#include "preload/cuda/handles.h"
#include "preload/cuda/thread_streams.h"
#include "preload/cuda/timers.h"

static _Atomic uint32_t context_count;

static uint64_t pair(uint32_t low, uint32_t high) {
    return (uint64_t)high << 32 | low;
}

static struct cuda_context unpack_context(uint64_t value) {
    return (struct cuda_context){(uint32_t)value, value ? (int32_t)(value >> 32) : -1};
}

/* 0 if the driver won't say. */
static uint32_t ask_device(CUdevice device, CUdevice_attribute attribute) {
    int value;
    return DRIVER_OK(device_attribute, &value, attribute, device) ? (uint32_t)value : 0;
}

static void record_device(void *argument) {
    CUdevice device = *(const CUdevice *)argument;
    char name[128];
    if (DRIVER_OK(device_name, name, sizeof name, device))
        spool_fact("device_%d=%s", device, name);
    struct device_limits limits = {
        ask_device(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        ask_device(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
            ask_device(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        ask_device(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        ask_device(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        ask_device(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        ask_device(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        ask_device(device, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
    };
    if (limits.capability)
        spool_fact("architecture_%d=sm_%u", device, limits.capability);
    api_describe_device(device, limits);
}

static struct cuda_context define_context(struct cuda_call *call, CUcontext context,
                                          CUdevice device) {
    call_mark_slow(&call->base);
    if (device >= 0)
        own_stack_run(record_device, &device);
    context_count++;
    uint32_t id = api_new_id(ID_CONTEXT);
    struct handle_owner owner = {.context = id};
    struct cuda_context defined = unpack_context(handle_add(
        HANDLE_CONTEXT, cuda_context_key(context), 0, pair(id, (uint32_t)device), owner));
    if (defined.id == id) {
        cuda_context_forget(context);
        handle_set(HANDLE_CONTEXT_ID, (uintptr_t)context, 0, id, owner);
    }
    return defined;
}

static struct cuda_context find_context(struct cuda_call *call, CUcontext context) {
    uint64_t key = cuda_context_key(context);
    uint64_t value = handle_get(HANDLE_CONTEXT, key, 0);
    if (value || !key)
        return unpack_context(value);
    CUcontext current = cuda_context_handle();
    CUdevice device;
    if ((context && context != current) || !DRIVER_OK(context_device, &device))
        device = -1;
    return define_context(call, context ? context : current, device);
}

struct cuda_context cuda_context_current(struct cuda_call *call) {
    return find_context(call, NULL);
}

static uint64_t define_stream(struct cuda_call *call, CUcontext handle, enum handle_kind kind,
                              uint64_t key, uint32_t scope) {
    call_mark_slow(&call->base);
    struct cuda_context context = find_context(call, handle);
    return handle_add(kind, key, scope,
                      pair(api_define_stream(context.id, context.device), context.id),
                      (struct handle_owner){.context = context.id});
}

struct cuda_stream cuda_stream_find(struct cuda_call *call, CUstream stream) {
    stream = cuda_stream_explicit(call->per_thread, stream);
    if (stream == CU_STREAM_PER_THREAD) {
        struct cuda_context context = cuda_context_current(call);
        struct cuda_stream own =
            context.id ? cuda_thread_stream(call, context) : (struct cuda_stream){0};
        if (own.id)
            return own;
    }
    uint64_t value;
    if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
        bool legacy = stream == CU_STREAM_LEGACY;
        enum handle_kind kind = legacy ? HANDLE_LEGACY_STREAM : HANDLE_PER_THREAD_STREAM;
        uint32_t scope = legacy ? 0 : spool_thread_id();
        uint64_t key = cuda_context_key(NULL);
        value = handle_get(kind, key, scope);
        if (!value && key)
            value = define_stream(call, NULL, kind, key, scope);
    } else {
        CUcontext context;
        value = handle_get(HANDLE_STREAM, (uintptr_t)stream, 0);
        if (!value && DRIVER_OK(stream_context, stream, &context))
            value = define_stream(call, context, HANDLE_STREAM, (uintptr_t)stream, 0);
    }
    return (struct cuda_stream){(uint32_t)value, (uint32_t)(value >> 32)};
}

bool cuda_work_submitted(struct cuda_call *call, CUstream stream) {
    stream = cuda_stream_explicit(call->per_thread, stream);
    if (!call->stream.id)
        call->stream = cuda_stream_find(call, stream);
    bool captured = cuda_stream_is_capturing(stream);
    if (captured)
        call->flags |= CALL_CAPTURED;
    return !captured;
}

void cuda_context_created(struct cuda_call *call, CUcontext context, CUdevice device) {
    cuda_add_phase(call, PHASE_CONTEXT_CREATE, 0, 0);
    define_context(call, context, device);
}

void cuda_green_context_created(struct cuda_call *call) {
    cuda_add_phase(call, PHASE_CONTEXT_CREATE, 0, 0);
    context_count += 2;
    cuda_handles.changes++;
}

bool cuda_context_is_alone(void) {
    return context_count == 1;
}

void cuda_context_forget(CUcontext context) {
    uint32_t id = (uint32_t)handle_get(HANDLE_CONTEXT_ID, (uintptr_t)context, 0);
    if (!id)
        return;
    handle_map_remove_owned(&cuda_handles, (struct handle_owner){.context = id});
    cuda_timers_forget(id);
    cuda_allocations_forget(id);
}

void cuda_stream_forget(CUstream stream) {
    uint32_t id = (uint32_t)handle_get(HANDLE_STREAM, (uintptr_t)stream, 0);
    if (!id)
        return;
    handle_set(HANDLE_STREAM, (uintptr_t)stream, 0, 0, (struct handle_owner){0});
    struct record_head end = {.type = RECORD_STREAM_END, .id = id, .ticks = clock_now()};
    spool_write(&end, sizeof end, false);
}

static CUcontext known_primary(CUdevice device) {
    return (CUcontext)(uintptr_t)handle_get(HANDLE_PRIMARY, (uint64_t)device + 1, 0);
}

static bool primary_is_active(CUdevice device) {
    unsigned flags;
    int active;
    return DRIVER_OK(primary_state, device, &flags, &active) ? active : known_primary(device) != 0;
}

/* A thread that arrives while another makes the context waits for it, perhaps in the query. So
 * the query is left to the rare case of a context that we saw made and that has gone since. */
void cuda_primary_retain_begin(struct cuda_call *call, CUdevice device) {
    call->first = !known_primary(device) || !primary_is_active(device);
}

void cuda_primary_retained(struct cuda_call *call, CUcontext context, CUdevice device) {
    if (!call->first)
        return;
    cuda_context_created(call, context, device);
    handle_set(HANDLE_PRIMARY, (uint64_t)device + 1, 0, (uintptr_t)context,
               (struct handle_owner){0});
}

/* The handle of a primary context stays the same when it is made again. */
void cuda_primary_reset(CUdevice device) {
    cuda_context_forget(known_primary(device));
}

void cuda_primary_released(CUdevice device) {
    if (!primary_is_active(device))
        cuda_primary_reset(device);
}
