/* Events. Using one whose context has gone aborts, where the real driver might do anything. */
#include "tests/standin/standin.h"

#include <stdlib.h>

enum { EVENTS_NS = 2500 };

struct CUevent_st {
    CUcontext context;
    unsigned generation;
    unsigned waits; /* before it was recorded */
    uint64_t ns;
};

_Thread_local uint64_t standin_device_ns;
CUstream standin_capturing;

static _Atomic unsigned waits;
static _Thread_local CUstreamCaptureMode capture_mode;

void standin_events_catch_up(void) {
    waits++;
}

static CUresult create(CUevent *made) {
    *made = calloc(1, sizeof **made);
    **made = (struct CUevent_st){standin_context, standin_context->generation};
    return CUDA_SUCCESS;
}

static void check(CUevent event) {
    if (event->context->generation != event->generation)
        abort();
}

/* A graph with a profiler's event in it is not the graph that the program made. */
static CUresult record(CUevent event, CUstream stream) {
    check(event);
    stream = standin_stream(stream);
    if (stream && stream->capture)
        stream->capture_is_invalid = true;
    event->waits = waits;
    event->ns = standin_device_ns;
    return CUDA_SUCCESS;
}

static CUresult query(CUevent event) {
    check(event);
    if (standin_capturing && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) {
        standin_capturing->capture_is_invalid = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return event->waits == waits && standin_is_set("STANDIN_EVENTS_LATE") ? CUDA_ERROR_NOT_READY
                                                                          : CUDA_SUCCESS;
}

static CUresult elapsed(float *ms, CUevent start, CUevent end) {
    if (!end)
        return CUDA_SUCCESS;
    uint64_t scale = standin_is_set("STANDIN_EVENTS_TENFOLD") ? 10 : 1;
    *ms = (float)((end->ns - start->ns) * scale + EVENTS_NS) / 1e6F;
    return query(end);
}

static CUresult swap_mode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

ENTRY(cuEventCreate, , 2000, (CUevent * made, unsigned flags), create(made))
ENTRY(cuEventRecord, , 2000, (CUevent event, CUstream stream), record(event, stream))
ENTRY(cuEventQuery, , 2000, (CUevent event), query(event))
ENTRY(cuEventElapsedTime, , 2000, (float *ms, CUevent start, CUevent end), elapsed(ms, start, end))
ENTRY(cuThreadExchangeStreamCaptureMode, , 10010, (CUstreamCaptureMode * mode), swap_mode(mode))
