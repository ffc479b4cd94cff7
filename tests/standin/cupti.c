/* Sends only the callbacks and records that were asked for, and aborts where the real one would
 * hang or misbehave.
 *
 * Records come when a buffer is full or flushed. With STANDIN_RECORDS_EARLY they come before their
 * call returns, and with STANDIN_RECORDS_LATE only at a forced flush. A kernel named "endless"
 * never gets its times.
 *
 * With STANDIN_CUPTI_13_3 it is that version, as seen on a real GPU: once the first API (V1) has
 * been asked for records, the second (V2) refuses to give any, for good. Subscribing through V1
 * does no harm. Any other V1 function that V2 replaces is taken to do the harm too. With
 * STANDIN_CUPTI_13_2 it only refuses to be shared once anyone has subscribed through V1. */
#include "tests/standin/standin.h"

#undef __CUDA_API_VERSION_INTERNAL
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

union activity {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityJit2 jit;
    CUpti_ActivityUnifiedMemoryCounter2 counter;
    CUpti_ActivityOverhead3 overhead;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool *is_owner; /* wiped in any child, as getpid costs more than a launch */
static CUpti_CallbackFunc subscriber;
static bool callbacks[1024];
static bool kinds[128];
static bool system_thread_ids;
static bool buffers_come_zeroed;
static _Atomic bool v1_was_used;
static bool records_early;
static bool records_late;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static void (*request_v2)(uint8_t **buffer, size_t *bytes, size_t *limit, void *about);
static void (*complete_v2)(uint8_t *buffer, size_t bytes, size_t used, void *about);
static uint8_t *buffer;
static size_t capacity;
static size_t used;

/* The real one has these imports, by which it is known when it is linked statically. */
extern int acc_get_device_type(void) __attribute__((weak));
__attribute__((used)) static int use_imports(void) {
    return acc_get_device_type ? acc_get_device_type() : mkfifo("", 0);
}

static void deliver(void) {
    if (buffer && complete_v2)
        complete_v2(buffer, capacity, used, NULL);
    else if (buffer)
        complete(NULL, 0, buffer, capacity, used);
    buffer = NULL;
    capacity = used = 0;
}

static void append(const union activity *activity) {
    pthread_mutex_lock(&lock);
    if (used + sizeof *activity > capacity) {
        deliver();
        size_t limit;
        if (request_v2)
            request_v2(&buffer, &capacity, &limit, NULL);
        else
            request(&buffer, &capacity, &limit);
        if (buffers_come_zeroed && (buffer[0] || memcmp(buffer, buffer + 1, capacity - 1) != 0))
            abort();
    }
    memcpy(buffer + used, activity, sizeof *activity);
    used += sizeof *activity;
    if (records_early)
        deliver();
    pthread_mutex_unlock(&lock);
}

/* Names outlive their modules. A new thread starts from the newest, so as to leave no copy. */
static const char *keep_name(const char *name) {
    static char *_Atomic newest;
    static _Thread_local char *last;
    last = last ? last : newest;
    if (!last || strcmp(last, name) != 0)
        newest = last = strdup(name);
    return last;
}

static union activity kernel_activity(const struct work *w, uint64_t now_ns) {
    bool ends = strcmp(w->name, "endless") != 0;
    return (union activity){
        .kernel = {
            .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            .start = ends ? now_ns : 0,
            .end = ends ? now_ns + w->grid[0] * UINT64_C(1000) + w->block[0] : 0,
            .deviceId = w->device,
            .correlationId = w->correlation,
            .name = keep_name(w->name),
            .gridX = (int)w->grid[0],
            .gridY = (int)w->grid[1],
            .gridZ = (int)w->grid[2],
            .blockX = (int)w->block[0],
            .blockY = (int)w->block[1],
            .blockZ = (int)w->block[2],
            .dynamicSharedMemory = (int)w->shared_bytes,
        }};
}

static union activity copy_activity(const struct work *w, uint64_t now_ns) {
    static const uint8_t memories[] = {
        CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
        CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED};
    static const uint8_t directions[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
#define COMMON                                                                                     \
    .bytes = w->bytes, .start = now_ns, .end = now_ns + 500 + w->bytes, .deviceId = w->device,     \
    .correlationId = w->correlation
    if (w->kind == WORK_FILL)
        return (union activity){
            .fill = {CUPTI_ACTIVITY_KIND_MEMSET, .memoryKind = memories[w->to], COMMON}};
    return (union activity){
        .copy = {CUPTI_ACTIVITY_KIND_MEMCPY, directions[w->from >= DEVICE][w->to >= DEVICE],
                 memories[w->from], memories[w->to], .copyCount = w->merged, COMMON}};
}

static union activity host_activity(const struct work *w) {
    uint32_t thread = system_thread_ids ? (uint32_t)syscall(SYS_gettid) : (uint32_t)pthread_self();
    if (w->kind == WORK_TRACER)
        return (union activity){
            .overhead = {CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE,
                         CUPTI_ACTIVITY_OBJECT_THREAD, .objectId.pt.threadId = thread,
                         .start = w->start_ns, .end = w->end_ns}};
    if (w->kind == WORK_FAULTS)
        return (union activity){
            .counter = {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, 77, w->start_ns,
                        w->end_ns}};
    bool compiled = w->kind == WORK_COMPILE;
    return (union activity){.jit = {CUPTI_ACTIVITY_KIND_JIT, CUPTI_ACTIVITY_JIT_ENTRY_PTX_TO_CUBIN,
                                    compiled ? CUPTI_ACTIVITY_JIT_OPERATION_COMPILE
                                             : CUPTI_ACTIVITY_JIT_OPERATION_CACHE_LOAD,
                                    .start = w->start_ns, .end = w->end_ns,
                                    .cachePath = compiled ? NULL : "/cache/entry",
                                    .threadId = thread}};
}

static void on_work(const struct work *work) {
    union activity activity = work->kind == WORK_KERNEL ? kernel_activity(work, standin_now_ns())
                              : work->kind <= WORK_FILL ? copy_activity(work, standin_now_ns())
                                                        : host_activity(work);
    if (kinds[activity.kind] && is_owner && *is_owner)
        append(&activity);
}

static void on_call(uint32_t callback_id, uint32_t correlation) {
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER, .correlationId = correlation};
    if (subscriber && callbacks[callback_id])
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, callback_id, &data);
}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback) {
    static const struct tracer tracer = {on_call, on_work};
    if (subscriber || standin_is_set("STANDIN_CUPTI_TAKEN") || !standin_attach(&tracer))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    is_owner = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_owner == MAP_FAILED || madvise(is_owner, 1, MADV_WIPEONFORK) != 0)
        abort();
    *is_owner = true;
    records_early = standin_is_set("STANDIN_RECORDS_EARLY");
    records_late = standin_is_set("STANDIN_RECORDS_LATE");
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

static bool subscribed_through_v1;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    subscribed_through_v1 = true;
    return subscribe(handle, callback);
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                              void *data, CUpti_SubscriberParams *parameters) {
    enum { IS_SHARED_AT = 32 };
    if (standin_is_set("STANDIN_CUPTI_13_2") && subscribed_through_v1 && parameters &&
        ((const char *)parameters)[IS_SHARED_AT])
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return subscribe(handle, callback);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    subscriber = NULL;
    memset(callbacks, 0, sizeof callbacks);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    *name = standin_callback_name(id);
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    callbacks[id] = enable;
    return CUPTI_SUCCESS;
}

/* A buffer from one client must never go to the next. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
    if (buffer)
        abort();
    v1_was_used = true;
    request = on_request;
    complete = on_complete;
    request_v2 = NULL;
    complete_v2 = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    v1_was_used = true;
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
    return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityFlushPeriod(uint32_t ms) {
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    v1_was_used = true;
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    if (!is_owner || !*is_owner)
        abort();
    pthread_mutex_lock(&lock);
    if (!records_late || flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
        deliver();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static CUptiResult next_record(uint8_t *records, size_t bytes, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union activity) : records;
    if (next >= records + bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, CUpti_Activity **record) {
    atomic_store_explicit(&v1_was_used, true, memory_order_relaxed);
    return next_record(records, bytes, record);
}

static CUptiResult count_dropped(size_t *dropped) {
    static bool told;
    *dropped = !told && standin_is_set("STANDIN_CUPTI_DROPS") ? 3 : 0;
    told = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
    v1_was_used = true;
    return count_dropped(dropped);
}

static CUptiResult set_attribute(unsigned attribute, const void *value) {
    enum { THREAD_ID_TYPE = 21 };
    if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER)
        buffers_come_zeroed = *(const uint8_t *)value;
    if (attribute == THREAD_ID_TYPE)
        system_thread_ids = *(const unsigned *)value == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes,
                                      void *value) {
    v1_was_used = true;
    return set_attribute(attribute, value);
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    v1_was_used = true;
    system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

static CUptiResult read_clock(uint64_t *timestamp) {
    if (standin_is_set("STANDIN_CUPTI_NO_CLOCK"))
        return CUPTI_ERROR_INVALID_PARAMETER;
    *timestamp = standin_now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    v1_was_used = true;
    return read_clock(timestamp);
}

/* Named in assembly, as only newer headers declare these and their types. */
#define V2(name, ...)                                                                              \
    CUptiResult name##_in_v2(void *handle, __VA_ARGS__) __asm__(#name "_v2");                      \
    CUptiResult name##_in_v2(void *handle, __VA_ARGS__)

static CUptiResult refusal_of_v2(const void *handle) {
    if (!subscriber || handle != &subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    return v1_was_used && standin_is_set("STANDIN_CUPTI_13_3") ? CUPTI_ERROR_NOT_COMPATIBLE
                                                               : CUPTI_SUCCESS;
}

V2(cuptiActivityRegisterCallbacks, void *on_request, void *on_complete) {
    if (refusal_of_v2(handle))
        return refusal_of_v2(handle);
    if (buffer)
        abort();
    request_v2 = on_request;
    complete_v2 = on_complete;
    return CUPTI_SUCCESS;
}

V2(cuptiActivityEnable, unsigned kind, void *fields) {
    if (!refusal_of_v2(handle))
        kinds[kind] = true;
    return refusal_of_v2(handle);
}

V2(cuptiActivityDisable, unsigned kind, void *fields) {
    if (!refusal_of_v2(handle))
        kinds[kind] = false;
    return refusal_of_v2(handle);
}

/* With no handle, it sets what has to come before any subscription. */
V2(cuptiActivitySetAttribute, unsigned attribute, size_t *bytes, void *value) {
    if (!handle)
        return subscriber ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
    return refusal_of_v2(handle) ? refusal_of_v2(handle) : set_attribute(attribute, value);
}

V2(cuptiActivityGetNextRecord, uint8_t *records, size_t bytes, CUpti_Activity **record) {
    return refusal_of_v2(handle) ? refusal_of_v2(handle) : next_record(records, bytes, record);
}

V2(cuptiActivityGetNumDroppedRecords, CUcontext context, uint32_t stream, size_t *dropped) {
    return refusal_of_v2(handle) ? refusal_of_v2(handle) : count_dropped(dropped);
}

V2(cuptiGetTimestamp, uint64_t *timestamp) {
    return refusal_of_v2(handle) ? refusal_of_v2(handle) : read_clock(timestamp);
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = standin_is_set("STANDIN_CUPTI_11")     ? 17
               : standin_is_set("STANDIN_CUPTI_13_3") ? 130301
                                                      : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
    return CUPTI_SUCCESS;
}
