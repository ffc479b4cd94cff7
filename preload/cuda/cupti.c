/* CUPTI is never finalised or unloaded, as either can crash the program. */
#include "preload/cuda/cupti.h"

#include "preload/core/api.h"
#include "preload/core/call.h"
#include "preload/core/debug.h"
#include "preload/core/latch.h"
#include "preload/core/lookup.h"
#include "preload/core/objects.h"
#include "preload/core/once.h"
#include "preload/core/own_stack.h"
#include "preload/cuda/cupti_records.h"
#include "preload/cuda/thread.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    FLUSH_PERIOD_MS = 300,
    EXIT_PATIENCE_MS = 5000,
    INTERRUPTED_PATIENCE_MS = 300,
    CALLBACK_ID_LIMIT = 2048,
    USUAL_DEVICE_BUFFERS = 3,
};

static const CUpti_ActivityKind activity_kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, /* first: without it there is no point */
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_JIT,
    CUPTI_ACTIVITY_KIND_OVERHEAD,
};
enum { ACTIVITY_KIND_COUNT = sizeof activity_kinds / sizeof *activity_kinds };

static once_state started;
static _Atomic bool tracing;
static _Atomic bool program_has_cupti;
static _Atomic bool counting_faults;
static _Atomic bool past_last_flush;
static struct latch exit_began;
static struct latch exit_flushed;
static bool inherited;

/* Held around each flush, and to stop. CUPTI's own locks come after it. */
static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;

bool cupti_is_tracing(void) {
    return atomic_load(&tracing);
}

/* The one way to learn the id that CUPTI will put on this call's device records. */
static void CUPTIAPI on_driver_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void *data) {
    (void)unused;
    (void)id;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API)
        return;
    cuda_thread.correlation = ((const CUpti_CallbackData *)data)->correlationId;
    if (atomic_load_explicit(&past_last_flush, memory_order_relaxed) &&
        atomic_exchange(&past_last_flush, false) && session_is_recording())
        api_note_timing(TIMING_BY_TRACER, TIMING_STOPPED, "the program was exiting");
}

static void enable_callbacks(void) {
    for (CUpti_CallbackId id = 1; id < CALLBACK_ID_LIMIT; id++) {
        const char *name = NULL;
        if (cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        const struct hook *hook = hook_find(name);
        if (hook && hook->flags & HOOK_STARTS_DEVICE_WORK)
            cupti_client_watch_driver_call(id);
    }
}

/* Otherwise CUPTI zeroes each buffer inside one of the program's launches. */
static void promise_zeroed_buffers(uint8_t zeroed) {
    cupti_client_set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &zeroed,
                               sizeof zeroed);
}

/* Each takes 2.5 ms of a context's start, and holds the times of 100,000 kernels. Two are enough
 * to take turns. */
static void set_device_buffers_at_start(size_t count) {
    cupti_client_set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE, &count,
                               sizeof count);
}

/* After pthread_exit in main, which takes /proc/self/exe with it, we must not keep the process
 * alive. The folder has a link for each thread, the dead first one included, and two more. */
static bool is_last_thread(void) {
    struct stat threads;
    char first;
    return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 4 &&
           readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT;
}

/* Only the last flush is forced, as that loses the end times of running kernels. A buffer that
 * holds one of those comes at the flush after. */
static void *flush_regularly(void *unused) {
    (void)unused;
    thread.inside = true;
    pthread_setname_np(pthread_self(), "accspy-flush");
    for (bool last = false; !last && cupti_is_tracing();) {
        cupti_buffers_refill();
        last = latch_await(&exit_began, FLUSH_PERIOD_MS) || is_last_thread();
        pthread_mutex_lock(&flush_lock);
        if (cupti_is_tracing())
            cupti.flush(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
        pthread_mutex_unlock(&flush_lock);
        cupti_library_warn_of_latecomer();
    }
    thread.inside = false; /* as the last thread, it runs the program's exit handlers */
    latch_raise(&exit_flushed);
    return NULL;
}

/* With every signal blocked, so that none of the program's is delivered to it. */
static bool start_flusher(void) {
    exit_began.is_raised = false;
    exit_flushed.is_raised = false;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t flusher;
    bool running = pthread_create(&flusher, NULL, flush_regularly, NULL) == 0;
    if (running)
        pthread_detach(flusher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return running;
}

/* The next client gets none of our buffers, and none of our settings. */
static void hand_back(void) {
    for (size_t i = 0; i < ACTIVITY_KIND_COUNT; i++)
        cupti_client_disable(activity_kinds[i]);
    if (atomic_load(&counting_faults))
        cupti_client_disable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cupti_client_set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    promise_zeroed_buffers(0);
    set_device_buffers_at_start(USUAL_DEVICE_BUFFERS);
    cupti_client_unsubscribe();
}

static bool is_ours_to_stop(void) {
    return cupti_is_tracing() && session_is_recording() && spool->pid == getpid();
}

static void stop_for_another_client(void *unused) {
    (void)unused;
    uint64_t start_ticks = clock_now();
    pthread_mutex_lock(&flush_lock);
    if (cupti_is_tracing()) {
        cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        hand_back();
        debug_line("handed CUPTI over to the program's own profiler");
        api_note_timing(TIMING_BY_TRACER, TIMING_STOPPED,
                        "the program's own profiler took over CUPTI");
        atomic_store(&tracing, false);
    }
    pthread_mutex_unlock(&flush_lock);
    spool_write_overhead(OVERHEAD_DEVICE_TRACER, start_ticks, clock_now() - start_ticks);
    cupti_library_warn_of_latecomer();
}

/* The flusher does it, and may never finish: this may be a signal handler's exit(), on a thread
 * that was interrupted inside CUPTI. */
static void on_exit_flush(void) {
    if (!is_ours_to_stop())
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    latch_raise(&exit_began);
    if (!latch_await(&exit_flushed, thread.inside ? INTERRUPTED_PATIENCE_MS : EXIT_PATIENCE_MS)) {
        debug_line("gave up waiting for CUPTI's last records");
        atomic_store(&spool->losses_unknown, 1);
    }
    atomic_store(&past_last_flush, true);
    pthread_setcancelstate(cancel_state, NULL);
}

static CUptiResult subscribe(void) {
    CUptiResult result = cupti_client_subscribe(on_driver_call);
    if (result != CUPTI_SUCCESS)
        return result;
    /* The driver now serves this copy of CUPTI for good, unsubscribed or even finalised. A profiler
     * that opens another, as Proton does, could only fail with it. */
    lookup_redirect("cupti", "libcupti", cupti.library);
    cupti_client_set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    promise_zeroed_buffers(1);
    set_device_buffers_at_start(2);
    result = cupti_client_register_buffers(
        (struct cupti_buffers){cupti_buffer_take_empty, cupti_buffer_return_filled});
    if (result == CUPTI_SUCCESS)
        result = cupti_client_enable(activity_kinds[0]);
    if (result != CUPTI_SUCCESS) {
        hand_back();
        return result;
    }
    for (size_t i = 1; i < ACTIVITY_KIND_COUNT; i++)
        cupti_client_enable(activity_kinds[i]);
    enable_callbacks();
    return result;
}

/* Opening the library may take long enough for the program to want it meanwhile. */
static const char *find_obstacle(void) {
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    if ((injected && *injected) || objects_find_named("libToolsInjection", NULL))
        return "another tool, such as Nsight Systems, is attached to the process";
    const char *problem = atomic_load(&program_has_cupti) ? NULL : cupti_library_open();
    return atomic_load(&program_has_cupti) ? "the program's own profiler is using CUPTI" : problem;
}

static void begin_tracing(void) {
    const char *obstacle = find_obstacle();
    if (obstacle) {
        debug_line("not using CUPTI: %s", obstacle);
        api_note_timing(TIMING_BY_TRACER, TIMING_UNAVAILABLE, "%s", obstacle);
        return;
    }
    spool_fact("cupti_path=%s", cupti.path);
    spool_fact("cupti_version=%u", cupti.version);
    debug_line("using %s, version %u, through its %s API", cupti.path, cupti.version,
               cupti.uses_v2 ? "V2" : "V1");
    CUptiResult result = subscribe();
    if (result != CUPTI_SUCCESS) {
        const char *name = "an unknown error";
        cupti.result_string(result, &name);
        debug_line("not using CUPTI: it refused with %s", name);
        api_note_timing(TIMING_BY_TRACER, TIMING_UNAVAILABLE, "%s refused with %s", cupti.path,
                        name);
        return;
    }
    atomic_store(&tracing, true);
    if (!start_flusher()) {
        debug_line("not using CUPTI: no thread could be started to flush it");
        hand_back();
        atomic_store(&tracing, false);
        api_note_timing(TIMING_BY_TRACER, TIMING_UNAVAILABLE,
                        "no thread could be started to flush CUPTI");
        return;
    }
    api_note_timing(TIMING_BY_TRACER, TIMING_FULL, "%s", "");
    atexit(on_exit_flush); /* after the driver's and CUPTI's handlers, so that it runs before */
}

void cupti_record_plan(void) {
    if (config.gpu != GPU_FULL || inherited)
        debug_line("not using CUPTI: %s", config.gpu != GPU_FULL ? "ACCSPY_GPU is not full"
                                                                 : "it does not work after a fork");
    if (config.gpu == GPU_OFF)
        api_note_timing(TIMING_BY_TRACER, TIMING_OFF, "ACCSPY_GPU is off");
    else if (config.gpu == GPU_SAMPLED)
        api_note_timing(TIMING_BY_TRACER, TIMING_SAMPLED, "%s", "");
    else
        api_note_timing(TIMING_BY_TRACER, TIMING_UNAVAILABLE, "%s",
                        inherited ? "CUPTI does not work after a fork"
                                  : "the driver did not start");
}

void cupti_start(void) {
    if (config.gpu != GPU_FULL || inherited || !once_begin(&started))
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    begin_tracing();
    pthread_setcancelstate(cancel_state, NULL);
    once_finish(&started);
}

/* Turning the counters on takes some 20 ms, so only a program with managed memory gets them.
 * The function that chooses them has no V2 form. */
static void start_counting_faults(void *unused) {
    (void)unused;
    __typeof__(cuptiActivityConfigureUnifiedMemoryCounter) *configure =
        lookup_symbol(cupti.library, "cuptiActivityConfigureUnifiedMemoryCounter");
    CUpti_ActivityUnifiedMemoryCounterConfig counter = {
        .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
        .kind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
        .enable = 1,
    };
    pthread_mutex_lock(&flush_lock);
    bool counted = cupti_is_tracing() && configure && configure(&counter, 1) == CUPTI_SUCCESS &&
                   cupti_client_enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) == CUPTI_SUCCESS;
    pthread_mutex_unlock(&flush_lock);
    spool_fact("managed_faults=%s", counted ? "counted" : "CUPTI can't count them here");
}

void cupti_count_faults(struct call *call) {
    if (!cupti_is_tracing() || atomic_exchange(&counting_faults, true))
        return;
    call_mark_slow(call);
    own_stack_run(start_counting_faults, NULL);
}

void cupti_stand_aside(void) {
    if (thread.inside) /* CUPTI calling its own exports on our behalf */
        return;
    atomic_store(&program_has_cupti, true);
    if (atomic_load(&started) == ONCE_RUNNING)
        once_begin(&started); /* waits */
    if (!is_ours_to_stop())
        return;
    int saved_errno = errno;
    thread.inside = true;
    own_stack_run(stop_for_another_client, NULL);
    thread.inside = false;
    errno = saved_errno;
}

/* 13.2 has too little of V2 for us to use, and refuses a shared subscription in a process that has
 * had one through V1. A handle from V1 serves its V2 functions too, short of sharing. */
CUptiResult cupti_subscribe_for_program(cupti_subscribe_v2 *real, CUpti_SubscriberHandle *handle,
                                        CUpti_CallbackFunc callback, void *data, void *parameters) {
    cupti_stand_aside();
    CUptiResult result = real(handle, callback, data, parameters);
    if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || thread.inside ||
        !cupti.v1.subscribe || (void *)real != lookup_symbol(cupti.library, "cuptiSubscribe_v2"))
        return result;
    return cupti.v1.subscribe(handle, callback, data) == CUPTI_SUCCESS ? CUPTI_SUCCESS : result;
}

void cupti_forget(void) {
    inherited = atomic_load(&started) != ONCE_NEW;
    if (inherited)
        once_finish(&started);
    atomic_store(&tracing, false);
}
