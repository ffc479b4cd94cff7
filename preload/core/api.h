/* What the accelerator APIs share: starting at their first call, and ids that are unique among all.
 */
#pragma once

#include "preload/core/once.h"
#include "preload/core/session.h"

struct api {
    void (*attach)(void); /* runs once, when the recording has started */
    void (*forget)(void); /* in a forked child */
    once_state attached;
    bool handles_forks;
    _Atomic uint64_t calls_missed; /* by threads that gave up waiting for the first */
};

bool api_attach(struct api *api);

/* False if a call is to go straight through. */
static inline bool api_is_traced(struct api *api) {
    if (thread.inside)
        return false;
    return LIKELY(once_is_done(&api->attached) && session_is_recording()) || api_attach(api);
}

enum id_kind { ID_MODULE, ID_SYMBOL, ID_CONTEXT, ID_STREAM, ID_KIND_END };

uint32_t api_new_id(enum id_kind kind);

/* Each writes the record that defines a new id, and returns that. */
uint32_t api_define_symbol(const char *name, uint32_t module);
uint32_t api_define_stream(uint32_t context, int32_t device);

void api_describe_device(int32_t device, struct device_limits limits);
void api_describe_kernel(uint32_t symbol, int32_t device, struct kernel_resources resources);

/* `source` tells one API's device times from another's. */
void api_note_timing(enum timing_source source, enum device_timing state, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
