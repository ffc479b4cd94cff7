#include "preload/opencl/events.h"

#include "preload/core/draws.h"
#include "preload/core/retry.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HELD_MAX = 1 << 18,
    TRIES_MAX = 10000,
    HELD_UNASKED = 1024,  /* asking about an unfinished command may flush its queue */
    SAMPLES_UNASKED = 32, /* fewer, as each may stand for a thousand launches */
    LOOKS_AT_A_LAUNCH = 2,
    MISSES_AT_A_WAIT = 16,
    MISSES_BEFORE_PASSING =
        64,             /* a command that waits for a user event must not hold up the rest */
    RECORDED_WORK = 16, /* this many at once are recorded as our own work */
};

#define FIRST_CORRELATION UINT32_C(0x80000000) /* clear of a device tracer's own */
#define ANY_STREAM UINT32_MAX
#define SHORTEST_COMPILE_NS 5000000
#define SHORTEST_LOAD_NS 100000

/* The lock guards the ring, and no OpenCL call is made under it: one may run the program's
 * callbacks. Only the thread that has set `collecting` takes commands off. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct timed_command *ring;
static size_t oldest;
static _Atomic size_t held;
static _Atomic bool collecting;
static _Atomic uint32_t untimed_stream; /* the only one that has had untimed work, or 0 */
static unsigned misses;
static cl_ulong last_end_ns;

static struct traced_time time_of(const struct timed_command *command, cl_ulong queued_ns,
                                  cl_ulong start_ns, cl_ulong end_ns) {
    return (struct traced_time){command->call_ns - (int64_t)(start_ns - queued_ns),
                                (int64_t)(end_ns - start_ns)};
}

/* From when the device had it and was free, until it started. The device is given a command only
 * once those before it in an in-order queue are over, so they may have gone untimed. */
static void write_late_build(const struct timed_command *command, cl_ulong queued_ns,
                             cl_ulong start_ns) {
    cl_ulong ready_ns;
    if (!OPENCL_ASK(event_times, command->event, CL_PROFILING_COMMAND_SUBMIT, &ready_ns))
        return;
    ready_ns = last_end_ns > ready_ns && last_end_ns <= start_ns ? last_end_ns : ready_ns;
    uint32_t untimed = untimed_stream;
    if (ready_ns < queued_ns || (untimed && untimed != command->stream) ||
        ready_ns + (command->may_load ? SHORTEST_LOAD_NS : SHORTEST_COMPILE_NS) > start_ns)
        return;
    struct record_span record = {
        .head = {.type = RECORD_SPAN,
                 .id = start_ns - ready_ns >= SHORTEST_COMPILE_NS ? SPAN_LATE_COMPILE
                                                                  : SPAN_LATE_LOAD,
                 .ticks = command->ticks + 1},
        .time = time_of(command, queued_ns, ready_ns, start_ns),
        .amount = command->symbol,
    };
    spool_write(&record, sizeof record, true);
}

/* The device's clock is tied to ours by the moment at which each command was queued, which is in
 * its call. The record is dated just after that call's, so that no long span is converted here. */
static void write_time(const struct timed_command *command) {
    cl_ulong queued_ns;
    cl_ulong start_ns;
    cl_ulong end_ns;
    if (!OPENCL_ASK(event_times, command->event, CL_PROFILING_COMMAND_QUEUED, &queued_ns) ||
        !OPENCL_ASK(event_times, command->event, CL_PROFILING_COMMAND_START, &start_ns) ||
        !OPENCL_ASK(event_times, command->event, CL_PROFILING_COMMAND_END, &end_ns) || !start_ns ||
        end_ns < start_ns)
        return;
    queued_ns = queued_ns < start_ns ? queued_ns : start_ns;
    struct record_head head = {.id = command->correlation, .ticks = command->ticks + 1};
    struct traced_time time = time_of(command, queued_ns, start_ns, end_ns);
    if (command->weight) {
        head.type = RECORD_SAMPLE;
        struct record_sample record = {head, time.duration_ns, command->weight};
        spool_write(&record, sizeof record, false);
        if (time.duration_ns >= SAMPLE_SHORTEST_NS) /* a short one's samples are worth having too */
            draws_note_length(command->symbol, true);
    } else if (command->correlation && command->is_kernel) {
        head.type = RECORD_DEVICE_KERNEL;
        head.flags = device_as_flags(command->device);
        struct record_device_kernel record = {head, time, command->symbol, command->launch};
        spool_write(&record, sizeof record, false);
    } else if (command->correlation) {
        head.type = RECORD_DEVICE_COPY;
        struct record_device_copy record = {head, time, command->device, .shape = command->copy};
        spool_write(&record, sizeof record, false);
    }
    if (command->may_compile)
        write_late_build(command, queued_ns, start_ns);
    last_end_ns = end_ns;
}

/* The ring starts again whenever it is empty, so that few of its pages are ever touched. */
static void take_oldest(bool put_last) {
    pthread_mutex_lock(&lock);
    if (put_last)
        ring[(oldest + held) % HELD_MAX] = ring[oldest];
    else
        held--;
    oldest = held ? (oldest + 1) % HELD_MAX : 0;
    pthread_mutex_unlock(&lock);
}

/* Returns whether the oldest command was over. A failed one has no times. */
static bool collect_oldest(bool pass_over) {
    struct timed_command command = ring[oldest];
    cl_int status = CL_COMPLETE;
    bool is_over =
        !OPENCL_ASK(event_info, command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, &status) ||
        status <= CL_COMPLETE;
    misses = is_over ? 0 : misses + 1;
    if (is_over && status == CL_COMPLETE)
        write_time(&command);
    if (is_over || pass_over || misses % MISSES_BEFORE_PASSING == 0)
        take_oldest(!is_over);
    if (is_over)
        opencl.release_event(command.event);
    return is_over;
}

static void collect(size_t most, size_t most_misses, bool pass_over) {
    if (!held || atomic_exchange(&collecting, true))
        return;
    uint64_t start_ticks = most > RECORDED_WORK && held > RECORDED_WORK ? clock_now() : 0;
    for (size_t left = held < most ? held : most; left > 0 && most_misses > 0; left--)
        most_misses -= !collect_oldest(pass_over);
    atomic_store(&collecting, false);
    if (start_ticks)
        spool_write_overhead(OVERHEAD_DEVICE_TRACER, start_ticks, clock_now() - start_ticks);
}

void opencl_events_collect(void) {
    collect(SIZE_MAX, MISSES_AT_A_WAIT, true);
}

/* The thread that has it may be this one, in a callback, so the wait is bounded. */
static bool take_turn(void) {
    for (int tries = 0; tries < TRIES_MAX; tries++) {
        if (!atomic_exchange(&collecting, true))
            return true;
        sched_yield();
    }
    return false;
}

static void release_events_of(uint32_t context) {
    if (!held || !take_turn())
        return;
    for (size_t left = held; left > 0; left--) {
        struct timed_command command = ring[oldest];
        take_oldest(command.context != context);
        if (command.context == context)
            opencl.release_event(command.event);
    }
    atomic_store(&collecting, false);
}

void opencl_context_releasing(cl_context context) {
    uint64_t id = opencl_get(OPENCL_CONTEXT, (uintptr_t)context, 0);
    opencl_events_collect();
    if (opencl_get(OPENCL_WATCHED, id, 0)) {
        opencl_set(OPENCL_WATCHED, id, 0, 2);
        release_events_of((uint32_t)id);
    }
}

void opencl_note_untimed_work(const struct opencl_queue *queue) {
    uint32_t stream = queue && queue->is_in_order ? queue->stream : ANY_STREAM;
    uint32_t before = untimed_stream;
    if (before == stream || before == ANY_STREAM)
        return;
    if ((before || !atomic_compare_exchange_strong(&untimed_stream, &before, stream)) &&
        before != stream)
        untimed_stream = ANY_STREAM;
}

static void collect_outside_a_call(size_t most_misses) {
    if (thread.inside || !session_is_recording())
        return;
    int saved_errno = errno;
    thread.inside = true;
    collect(SIZE_MAX, most_misses, true);
    thread.inside = false;
    errno = saved_errno;
}

void opencl_events_before_count(bool is_count) {
    if (is_count)
        collect_outside_a_call(SIZE_MAX);
}

static void on_exit_collect(void) {
    collect_outside_a_call(SIZE_MAX);
}

/* The exit handler is registered after the implementation's own, and so runs before it. */
static bool open_ring(void) {
    static struct retry retry;
    int64_t began_ns = retry_begin(&retry);
    if (!began_ns)
        return false;
    pthread_mutex_lock(&lock);
    void *mapping = ring ? NULL
                         : mmap(NULL, HELD_MAX * sizeof *ring, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool is_new = mapping && mapping != MAP_FAILED;
    if (is_new)
        __atomic_store_n(&ring, mapping, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    if (is_new)
        atexit(on_exit_collect);
    if (mapping == MAP_FAILED)
        retry_failed(&retry, began_ns);
    return ring != NULL;
}

cl_event *opencl_work_time(struct opencl_call *call, cl_event *event) {
    const struct opencl_queue *known = call->known_queue;
    bool is_timed = known && known->is_timed && opencl_get(OPENCL_WATCHED, known->context, 0) < 2 &&
                    held < HELD_MAX - SPOOL_CHUNKS_MAX &&
                    (__atomic_load_n(&ring, __ATOMIC_ACQUIRE) || open_ring());
    call->event = !is_timed ? NULL : event ? event : &call->own_event;
    return is_timed ? call->event : event;
}

static bool hold(const struct timed_command *command) {
    pthread_mutex_lock(&lock);
    bool has_room = held < HELD_MAX - 1;
    if (has_room) {
        ring[(oldest + held) % HELD_MAX] = *command;
        held++;
    }
    pthread_mutex_unlock(&lock);
    return has_room;
}

void opencl_work_done(struct opencl_call *call, struct record_op *op, size_t bytes,
                      struct timed_command command) {
    static _Atomic uint32_t last_correlation;
    const struct opencl_queue *known = opencl_work_queue(call);
    command.event = call->event ? *call->event : NULL;
    if (command.event && command.event != call->own_event &&
        opencl.retain_event(command.event) != CL_SUCCESS)
        command.event = NULL;
    if (!command.event && config.gpu != GPU_OFF)
        opencl_note_untimed_work(known);
    bool is_sampled = config.gpu == GPU_SAMPLED;
    bool gets_time = command.event && (!is_sampled || command.weight);
    op->stream = known ? known->stream : 0;
    op->correlation = gets_time ? FIRST_CORRELATION | atomic_fetch_add(&last_correlation, 1) : 0;
    call_write(&call->base, op, bytes);
    if (command.event) {
        command.ticks = op->head.ticks;
        command.call_ns = (int64_t)((double)(op->head.ticks - call->base.start_ticks) * 1e6 /
                                    (double)clock_ticks_per_ms);
        command.context = known ? known->context : 0;
        command.stream = op->stream;
        command.correlation = op->correlation;
        command.device = known ? known->device : -1;
        if (!hold(&command))
            opencl.release_event(command.event);
    }
    if (!command.is_kernel) /* it may have been a blocking one */
        collect(SIZE_MAX, 1, false);
    else if (is_sampled ? command.event && held > SAMPLES_UNASKED : held > HELD_UNASKED)
        collect(LOOKS_AT_A_LAUNCH, 1, false);
}

static bool is_held(cl_event event) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < held && !found; i++)
        found = ring[(oldest + i) % HELD_MAX].event == event;
    pthread_mutex_unlock(&lock);
    return found;
}

cl_int opencl_event_info(__typeof__(clGetEventInfo) *real, cl_event event, cl_event_info name,
                         size_t room, void *value, size_t *bytes) {
    if (name != CL_EVENT_REFERENCE_COUNT)
        return real(event, name, room, value, bytes);
    bool has_turn = take_turn();
    cl_int status = real(event, name, room, value, bytes);
    if (status == CL_SUCCESS && value && is_held(event)) {
        cl_uint count;
        memcpy(&count, value, sizeof count);
        count--;
        memcpy(value, &count, sizeof count);
    }
    if (has_turn)
        atomic_store(&collecting, false);
    return status;
}

void opencl_events_forget(void) {
    pthread_mutex_init(&lock, NULL);
    oldest = 0;
    held = 0;
    collecting = false;
}
