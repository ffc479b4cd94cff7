/* Nothing here waits, and an event is touched only while its context is the current one, which
 * proves that it still exists. A timer's state says which thread may touch the rest of it. */
#include "preload/cuda/timers.h"

#include "preload/core/draws.h"

enum {
    POOLS = 16,
    TIMERS = 256,
    READ_AT_A_LAUNCH = 4,
    EVENTS_NS = 2500, /* what a pair reads beyond the kernel between them */
    ERROR_SHARE = 10, /* the host may account for at most one part in this of a reading */
};

enum { TIMER_FREE, TIMER_HELD, TIMER_RUNNING };

struct cuda_timer {
    _Atomic uint32_t state;
    uint32_t correlation;
    uint32_t weight;
    uint32_t symbol;
    uint64_t ticks; /* the start, and then how long an idle device may have waited for the launch */
    CUevent events[2];
};

static struct pool {
    _Atomic uint32_t context;
    _Atomic uint32_t used;
    _Atomic uint32_t next_read;
    struct cuda_timer timers[TIMERS];
} pools[POOLS];

static _Atomic uint32_t last_correlation;

static struct pool *pool_of(uint32_t context, bool may_claim) {
    for (struct pool *pool = pools; context && pool < pools + POOLS; pool++)
        if (pool->context == context)
            return pool;
    for (struct pool *pool = pools; context && may_claim && pool < pools + POOLS; pool++) {
        uint32_t owner = 0;
        if (atomic_compare_exchange_strong(&pool->context, &owner, context) || owner == context)
            return pool;
    }
    return NULL;
}

static bool take(struct cuda_timer *timer, uint32_t state) {
    return timer->state == state &&
           atomic_compare_exchange_strong(&timer->state, &state, TIMER_HELD);
}

/* While any thread captures in the global mode, asking after an event could spoil its graph. This
 * swaps the thread's mode, and a second call swaps it back. */
static bool swap_capture_mode(CUstreamCaptureMode *mode) {
    return DRIVER_OK(swap_capture_mode, mode);
}

static void write_sample(const struct cuda_timer *timer, float ms) {
    double ns = ms * 1e6;
    double idle_ns = (double)timer->ticks * 1e6 / (double)clock_ticks_per_ms;
    bool is_short = ns < SAMPLE_SHORTEST_NS;
    struct record_sample record = {
        .head = {.type = RECORD_SAMPLE, .id = timer->correlation, .ticks = clock_now()},
        .duration_ns = is_short ? -1 : (int64_t)(ns - EVENTS_NS - idle_ns / 2),
        .weight = timer->weight,
    };
    draws_note_length(timer->symbol, !is_short);
    if (is_short || idle_ns * ERROR_SHARE <= ns)
        spool_write(&record, sizeof record, false);
}

static void read_timers(struct pool *pool, uint32_t most) {
    uint32_t used = pool->used;
    uint32_t first = most < used ? atomic_fetch_add(&pool->next_read, most) : 0;
    for (uint32_t i = 0; i < most && i < used; i++) {
        struct cuda_timer *timer = &pool->timers[(first + i) % used];
        if (!take(timer, TIMER_RUNNING))
            continue;
        float ms;
        CUresult result = driver.event_time(&ms, timer->events[0], timer->events[1]);
        if (result == CUDA_SUCCESS)
            write_sample(timer, ms);
        timer->state = result == CUDA_ERROR_NOT_READY ? TIMER_RUNNING : TIMER_FREE;
    }
}

void cuda_timers_read(uint32_t context) {
    struct pool *pool = pool_of(context, false);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (pool && swap_capture_mode(&mode)) {
        read_timers(pool, TIMERS);
        swap_capture_mode(&mode);
    }
}

static struct cuda_timer *take_free(struct pool *pool) {
    for (uint32_t i = 0; i < TIMERS; i++) {
        struct cuda_timer *timer = &pool->timers[i];
        if (!take(timer, TIMER_FREE))
            continue;
        for (uint32_t used = pool->used;
             used <= i && !atomic_compare_exchange_weak(&pool->used, &used, i + 1);) {
        }
        for (int end = 0; end < 2; end++)
            if (!timer->events[end] && !DRIVER_OK(event_create, &timer->events[end], 0))
                timer->events[end] = NULL;
        return timer;
    }
    return NULL;
}

/* An event recorded under capture would become part of the program's graph. */
static bool may_time(const struct cuda_call *call, uint32_t current_context) {
    CUstreamCaptureStatus status;
    return driver.event_time && current_context == call->stream.context &&
           DRIVER_OK(stream_is_capturing, call->stream_handle, &status) &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

void cuda_timer_start(struct cuda_call *call, uint32_t current_context) {
    uint32_t weight = draws_take(call->symbol.id);
    CUstream stream = call->stream_handle;
    struct pool *pool =
        may_time(call, current_context) ? pool_of(call->stream.context, true) : NULL;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!pool || !swap_capture_mode(&mode))
        return;
    read_timers(pool, READ_AT_A_LAUNCH);
    struct cuda_timer *timer = take_free(pool);
    swap_capture_mode(&mode);
    if (!timer)
        return;
    timer->weight = weight;
    timer->symbol = call->symbol.id;
    timer->ticks = clock_now();
    if (timer->events[0] && timer->events[1] && DRIVER_OK(event_record, timer->events[0], stream))
        call->timer = timer;
    else
        timer->state = TIMER_FREE;
}

/* If the device has not even reached the first event, it did not wait for the launch. */
static bool is_queued(const struct cuda_timer *timer) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!driver.event_query || !swap_capture_mode(&mode))
        return false;
    bool queued = driver.event_query(timer->events[0]) == CUDA_ERROR_NOT_READY;
    swap_capture_mode(&mode);
    return queued;
}

uint32_t cuda_timer_stop(struct cuda_call *call, CUresult result) {
    struct cuda_timer *timer = call->timer;
    if (result != CUDA_SUCCESS)
        draws_note_failure(timer->symbol, timer->weight);
    if (result != CUDA_SUCCESS || call->flags & CALL_CAPTURED ||
        !DRIVER_OK(event_record, timer->events[1], call->stream_handle)) {
        timer->state = TIMER_FREE;
        return 0;
    }
    timer->ticks = is_queued(timer) ? 0 : clock_now() - timer->ticks;
    timer->correlation = atomic_fetch_add(&last_correlation, 1) % INT32_MAX + 1;
    return timer->correlation;
}

void cuda_timer_release(struct cuda_call *call) {
    call->timer->state = TIMER_RUNNING;
}

void cuda_timers_forget(uint32_t context) {
    for (struct pool *pool = pools; pool < pools + POOLS; pool++) {
        if (!pool->context || (context && pool->context != context))
            continue;
        memset(pool->timers, 0, pool->used * sizeof *pool->timers);
        pool->used = 0;
        pool->context = 0;
    }
}
