/* The shim's knowledge of CUDA handles, in one map whose qualifiers keep the kinds apart. */
#pragma once

#include "preload/core/handle_map.h"

extern struct handle_map cuda_handles;

enum handle_kind {
    HANDLE_CONTEXT,           /* a context's key: a cuda_context */
    HANDLE_CONTEXT_ID,        /* CUcontext: its id */
    HANDLE_PRIMARY,           /* device + 1: its primary CUcontext */
    HANDLE_STREAM,            /* CUstream: a cuda_stream */
    HANDLE_LEGACY_STREAM,     /* a context's key: a cuda_stream */
    HANDLE_PER_THREAD_STREAM, /* a context's key, for a thread: a cuda_stream */
    HANDLE_MODULE,            /* CUmodule or CUlibrary: a module id */
    HANDLE_LIBRARY,           /* module id: its CUlibrary */
    HANDLE_MODULE_STATE,      /* module id, for a context: 1 once it is loaded there */
    HANDLE_SYMBOL,            /* CUfunction or CUkernel: a cuda_symbol */
    HANDLE_SYMBOL_STATE,      /* symbol id, for a context: SYMBOL_ flags */
    HANDLE_DESCRIBED,         /* symbol id, for a context: 1 once its resources are recorded */
    HANDLE_GRAPH,             /* CUgraphExec: its id times 4, plus how many replays to time */
    HANDLE_TRACED_NAME,       /* hash of a name in a CUPTI record: a symbol id */
};

static inline uint64_t handle_qualifier(enum handle_kind kind, uint32_t scope) {
    return (uint64_t)scope << 8 | kind;
}

static inline uint64_t handle_get(enum handle_kind kind, uint64_t handle, uint32_t scope) {
    return handle_map_get(&cuda_handles, handle, handle_qualifier(kind, scope));
}

static inline void handle_set(enum handle_kind kind, uint64_t handle, uint32_t scope,
                              uint64_t value, struct handle_owner owner) {
    handle_map_set(&cuda_handles, handle, handle_qualifier(kind, scope), value, owner);
}

static inline uint64_t handle_add(enum handle_kind kind, uint64_t handle, uint32_t scope,
                                  uint64_t value, struct handle_owner owner) {
    return handle_map_add(&cuda_handles, handle, handle_qualifier(kind, scope), value, owner);
}
