/* Lookups, start-up, contexts, streams and graphs. */
#include "tests/standin/standin.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ENTRIES_MAX = 512, DEVICES = 2, CONTEXTS = 8, STREAMS = 256, LONG_KERNEL_BLOCKS = 1000 };

_Thread_local CUcontext standin_context;
_Atomic bool standin_will_fault;

static struct entry *entries[ENTRIES_MAX];
static uint32_t entry_count;
static const struct tracer *_Atomic tracer;
static _Atomic uint32_t last_correlation;
static _Atomic uint64_t kernels_end_ns;
static _Thread_local const struct entry *current_entry;
static _Thread_local uint32_t correlation;
static _Thread_local struct CUstream_st thread_stream;

bool standin_is_set(const char *variable) {
    return getenv(variable) != NULL;
}

uint64_t standin_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void standin_pay(const char *variable) {
    const char *value = getenv(variable);
    long ms = value ? strtol(value, NULL, 10) : 0;
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (ms && nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void standin_pay_traced(const char *variable, enum work_kind kind) {
    if (kind == WORK_TRACER && (!tracer || !standin_is_set(variable)))
        return;
    struct work work = {.kind = kind, .start_ns = standin_now_ns()};
    standin_pay(variable);
    work.end_ns = standin_now_ns();
    if (tracer)
        tracer->on_work(&work);
}

bool standin_attach(const struct tracer *attached) {
    if (tracer && tracer != attached)
        return false;
    tracer = attached;
    return true;
}

void standin_register(struct entry *entry) {
    entries[entry_count++] = entry;
    entry->callback_id = entry_count;
}

const char *standin_callback_name(uint32_t callback_id) {
    return callback_id >= 1 && callback_id <= entry_count ? entries[callback_id - 1]->name : NULL;
}

void standin_begin(const struct entry *entry) {
    current_entry = entry;
    if (tracer) {
        correlation = atomic_fetch_add(&last_correlation, 1) + 1;
        tracer->on_call(entry->callback_id, correlation);
    }
}

static CUresult future_function(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* The newest variant that the version allows, and a per-thread one if asked for and there. */
static CUresult find(const char *family, void **function, int version, cuuint64_t flags) {
    if (!family || !function)
        return CUDA_ERROR_INVALID_VALUE;
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct entry *best = NULL;
    for (uint32_t i = 0; i < entry_count; i++) {
        const struct entry *e = entries[i];
        if (strcmp(e->family, family) == 0 && e->version <= version &&
            (per_thread || !e->per_thread) &&
            (!best || e->version * 2 + e->per_thread > best->version * 2 + best->per_thread))
            best = e;
    }
    *function = !best                                  ? NULL
                : version >= 99000                     ? (void *)future_function
                : standin_is_set("STANDIN_UNEXPORTED") ? best->unexported
                                                       : best->exported;
    return best ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

ENTRY(cuGetProcAddress, , 11030, (const char *name, void **to, int version, cuuint64_t flags),
      find(name, to, version, flags))
ENTRY(cuGetProcAddress, _v2, 12000,
      (const char *name, void **to, int version, cuuint64_t flags,
       CUdriverProcAddressQueryResult *status),
      find(name, to, version, flags))

/* Settings are read once. With STANDIN_FORKS_SPOIL, a child that is forked later can't start. */
static _Atomic pid_t started_by;
static char visible_devices[64];

static CUresult init(unsigned flags) {
    if (flags || standin_is_set("STANDIN_NO_DEVICE"))
        return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_NO_DEVICE;
    if (!started_by) {
        const char *visible = getenv("CUDA_VISIBLE_DEVICES");
        snprintf(visible_devices, sizeof visible_devices, "%s", visible ? visible : "all");
        standin_pay("STANDIN_INIT_MS");
        if (standin_is_set("STANDIN_INIT_OPENS")) /* which needs the loader's lock */
            dlopen(NULL, RTLD_LAZY);
        started_by = getpid();
    }
    return started_by != getpid() && standin_is_set("STANDIN_FORKS_SPOIL")
               ? CUDA_ERROR_NOT_INITIALIZED
               : CUDA_SUCCESS;
}

ENTRY(standinVisibleDevices, , 0, (const char **devices),
      (*devices = started_by ? visible_devices : NULL, CUDA_SUCCESS))
ENTRY(cuInit, , 2000, (unsigned flags), init(flags))
ENTRY(cuDriverGetVersion, , 2020, (int *version),
      (*version = standin_is_set("STANDIN_CUDA_12") ? 12080 : 13000, CUDA_SUCCESS))
ENTRY(cuDeviceGetName, , 2000, (char *name, int bytes, CUdevice device),
      (snprintf(name, (size_t)bytes, "%sstand-in, not a GPU",
                standin_is_set("STANDIN_OTHER_MODEL") ? "another " : ""),
       CUDA_SUCCESS))

static struct CUctx_st contexts[DEVICES + CONTEXTS]; /* the primary ones first */

static const int device_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 100,
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
    [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
};

static CUresult make_context(CUcontext *made, CUcontext context, CUdevice device) {
    static _Atomic unsigned last_generation;
    if (!made || device < 0 || device >= DEVICES)
        return CUDA_ERROR_INVALID_VALUE;
    if (!context->generation) {
        standin_pay("STANDIN_CONTEXT_MS");
        standin_pay_traced("STANDIN_TRACER_CONTEXT_MS", WORK_TRACER);
        context->device = device;
        context->stack_bytes = 1024;
        context->generation = ++last_generation;
    }
    context->references++;
    *made = context;
    return CUDA_SUCCESS;
}

static CUresult create_context(CUcontext *made, CUdevice device) {
    CUcontext context = &contexts[DEVICES];
    while (context->generation)
        context++;
    standin_context = context;
    return make_context(made, context, device);
}

static CUresult release_context(CUcontext context, bool by_force) {
    if (by_force || --context->references == 0)
        context->generation = 0;
    return CUDA_SUCCESS;
}

static CUresult get_context_id(CUcontext context, unsigned long long *id) {
    if (!context || !context->generation)
        return CUDA_ERROR_INVALID_CONTEXT;
    *id = context->generation;
    return CUDA_SUCCESS;
}

ENTRY(cuDevicePrimaryCtxRetain, , 7000, (CUcontext * made, CUdevice device),
      make_context(made, &contexts[device & 1], device))
ENTRY(cuDevicePrimaryCtxRelease, _v2, 11000, (CUdevice device),
      release_context(&contexts[device], false))
ENTRY(cuDevicePrimaryCtxReset, _v2, 11000, (CUdevice device),
      release_context(&contexts[device], true))
ENTRY(cuDevicePrimaryCtxSetFlags, , 7000, (CUdevice device, unsigned flags),
      contexts[device].generation ? CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE : CUDA_SUCCESS)
ENTRY(cuDevicePrimaryCtxGetState, , 7000, (CUdevice device, unsigned *flags, int *active),
      (*active = contexts[device].generation != 0, CUDA_SUCCESS))
ENTRY(cuCtxCreate, _v2, 3020, (CUcontext * made, unsigned flags, CUdevice device),
      create_context(made, device))
ENTRY(cuCtxCreate, _v3, 11040,
      (CUcontext * made, CUexecAffinityParam *affinity, int count, unsigned flags, CUdevice device),
      create_context(made, device))
ENTRY(cuCtxCreate, _v4, 12050,
      (CUcontext * made, CUctxCreateParams *parameters, unsigned flags, CUdevice device),
      create_context(made, device))
ENTRY(cuCtxDestroy, _v2, 4000, (CUcontext context), release_context(context, true))
ENTRY(cuCtxSetCurrent, , 4000, (CUcontext context), (standin_context = context, CUDA_SUCCESS))
ENTRY(cuCtxGetCurrent, , 4000, (CUcontext * context), (*context = standin_context, CUDA_SUCCESS))
ENTRY(cuCtxGetId, , 12000, (CUcontext context, unsigned long long *id),
      get_context_id(context ? context : standin_context, id))
ENTRY(standinUntracedReset, , 0, (CUdevice device), release_context(&contexts[device], true))
ENTRY(standinUntracedRestart, , 0, (CUdevice device),
      (release_context(&contexts[device], true),
       make_context(&standin_context, &contexts[device], device)))
ENTRY(cuCtxGetDevice, , 2000, (CUdevice * device),
      (*device = standin_context->device, CUDA_SUCCESS))
ENTRY(cuCtxGetLimit, , 3010, (size_t * bytes, CUlimit limit),
      standin_context ? (*bytes = standin_context->stack_bytes, CUDA_SUCCESS)
                      : CUDA_ERROR_INVALID_CONTEXT)
ENTRY(cuCtxSetLimit, , 3010, (CUlimit limit, size_t bytes),
      (standin_pay("STANDIN_STACK_MS"), standin_context->stack_bytes = bytes, CUDA_SUCCESS))
ENTRY(cuDeviceGetAttribute, , 2000, (int *value, CUdevice_attribute attribute, CUdevice device),
      (*value = device_attributes[attribute], CUDA_SUCCESS))

void standin_await_kernels(void) {
    struct timespec until = {(time_t)(kernels_end_ns / 1000000000),
                             (long)(kernels_end_ns % 1000000000)};
    while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}

static CUresult synchronise(void) {
    standin_pay("STANDIN_SYNC_MS");
    standin_events_catch_up();
    if (atomic_exchange(&standin_will_fault, false))
        standin_pay_traced("STANDIN_FAULTS_MS", WORK_FAULTS);
    if (standin_is_set("STANDIN_KERNELS_TAKE_TIME"))
        standin_await_kernels();
    return CUDA_SUCCESS;
}

ENTRY(cuCtxSynchronize, , 2000, (void), synchronise())
ENTRY(cuCtxSynchronize, _v2, 13000, (CUcontext context), CUDA_SUCCESS)
ENTRIES(cuStreamSynchronize, , _ptsz, 2000, (CUstream stream), CUDA_SUCCESS)

/* NULL for the legacy stream. */
CUstream standin_stream(CUstream stream) {
    thread_stream.context = standin_context;
    if (stream == CU_STREAM_PER_THREAD || (!stream && current_entry->per_thread))
        return &thread_stream;
    return stream == CU_STREAM_LEGACY ? NULL : stream;
}

static CUresult create_stream(CUstream *made) {
    static struct CUstream_st streams[STREAMS];
    CUstream stream = streams;
    while (__atomic_exchange_n(&stream->in_use, true, __ATOMIC_ACQUIRE))
        stream++;
    stream->context = standin_context;
    *made = stream;
    return CUDA_SUCCESS;
}

static CUresult begin_capture(CUstream stream) {
    if (!stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    stream->capture = calloc(1, sizeof *stream->capture);
    standin_capturing = stream;
    return CUDA_SUCCESS;
}

static CUresult end_capture(CUstream stream, CUgraph *graph) {
    *graph = stream->capture;
    stream->capture = NULL;
    standin_capturing = NULL;
    return stream->capture_is_invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static CUresult get_stream_id(CUstream stream, unsigned long long *id) {
    *id = (uintptr_t)stream;
    if (!stream || !stream->capture)
        return CUDA_SUCCESS;
    stream->capture_is_invalid = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static CUstreamCaptureStatus capture_status(CUstream stream) {
    return stream && stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                     : CU_STREAM_CAPTURE_STATUS_NONE;
}

ENTRY(cuStreamCreate, , 2000, (CUstream * made, unsigned flags), create_stream(made))
ENTRY(cuStreamDestroy, _v2, 4000, (CUstream stream), (stream->in_use = false, CUDA_SUCCESS))
ENTRY(cuStreamGetCtx, , 9020, (CUstream stream, CUcontext *context),
      (*context = stream->context, CUDA_SUCCESS))
ENTRY(cuStreamGetId, , 12000, (CUstream stream, unsigned long long *id),
      get_stream_id(standin_stream(stream), id))
ENTRY(cuStreamIsCapturing, , 10000, (CUstream stream, CUstreamCaptureStatus *status),
      (*status = capture_status(standin_stream(stream)), CUDA_SUCCESS))
ENTRY(cuStreamBeginCapture, _v2, 10010, (CUstream stream, CUstreamCaptureMode mode),
      begin_capture(standin_stream(stream)))
ENTRY(cuStreamEndCapture, , 10000, (CUstream stream, CUgraph *graph),
      end_capture(standin_stream(stream), graph))

CUresult standin_submit(struct work work, CUstream stream) {
    stream = standin_stream(stream);
    CUcontext context = stream ? stream->context : standin_context;
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    work.device = context->device;
    work.correlation = correlation;
    if (!(stream && stream->capture) && work.kind == WORK_KERNEL)
        standin_device_ns += work.grid[0] * UINT64_C(1000) + work.block[0];
    if (stream && stream->capture)
        stream->capture->work[stream->capture->count++] = work;
    else if (tracer)
        tracer->on_work(&work);
    if (work.grid[0] >= LONG_KERNEL_BLOCKS)
        kernels_end_ns = standin_now_ns() + work.grid[0] * UINT64_C(1000);
    return CUDA_SUCCESS;
}

void standin_private_launch(const char *name) {
    correlation = atomic_fetch_add(&last_correlation, 1) + 1;
    standin_submit((struct work){WORK_KERNEL, name, {7, 1, 1}, {9, 1, 1}}, CU_STREAM_LEGACY);
}

static CUresult replay(CUgraph graph, CUstream stream) {
    if (!graph->replayed)
        standin_pay("STANDIN_REPLAY_MS");
    graph->replayed = true;
    for (int i = 0; i < graph->count; i++)
        standin_submit(graph->work[i], stream);
    return CUDA_SUCCESS;
}

ENTRY(cuGraphInstantiateWithFlags, , 11040,
      (CUgraphExec * made, CUgraph graph, unsigned long long flags),
      (standin_pay("STANDIN_GRAPH_MS"), *made = (CUgraphExec)graph, CUDA_SUCCESS))
ENTRIES(cuGraphLaunch, , _ptsz, 10000, (CUgraphExec graph, CUstream stream),
        replay((CUgraph)graph, stream))
ENTRY(cuGraphExecUpdate, _v2, 12000,
      (CUgraphExec made, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
      graph ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
