/* Test doubles for libcuda.so.1 and libcupti.so.13. They run nothing, and prove nothing about CUDA:
 * they repeat behaviour that was seen on a real driver, with costs planted by the test.
 *
 * STANDIN_<COST>_MS plants a cost; see standin_pay's callers. The device's times are made up from
 * the work's size, so that a test can tell whose they are: a kernel takes 1000 ns for each block in
 * x plus 1 ns for each thread in x, and a copy 500 ns plus 1 ns for each byte. */
#pragma once

/* Declares every variant of every function, and renames none. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_FILL,
    WORK_COMPILE,
    WORK_CACHE_LOAD,
    WORK_TRACER,
    WORK_FAULTS
};
enum memory { PAGEABLE, PINNED, DEVICE, MANAGED };

struct work {
    enum work_kind kind;
    const char *name;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    uint64_t bytes;
    uint64_t merged;
    enum memory to;
    enum memory from;
    int device;
    uint32_t correlation;
    uint64_t start_ns; /* for work on the host */
    uint64_t end_ns;
};

/* How the CUPTI double listens to the driver double. */
struct tracer {
    void (*on_call)(uint32_t callback_id, uint32_t correlation);
    void (*on_work)(const struct work *work);
};

/* False if another copy of CUPTI has ever been attached. */
bool standin_attach(const struct tracer *tracer);
const char *standin_callback_name(uint32_t callback_id);
uint64_t standin_now_ns(void);
bool standin_is_set(const char *variable);

/* A launch by a route that no interposer sees. */
void standin_private_launch(const char *name);

/* The rest is for the driver's own files. */

struct entry {
    const char *name;
    const char *family;
    int version;
    bool per_thread;
    void *exported;
    void *unexported; /* the same function at another address */
    uint32_t callback_id;
};

void standin_register(struct entry *entry);
void standin_begin(const struct entry *entry);

#define ENTRY_VARIANT(symbol, family, version, per_thread, parameters, result)                     \
    static CUresult unexported_##symbol parameters;                                                \
    CUresult symbol parameters;                                                                    \
    static struct entry entry_##symbol = {#symbol,    #family, version,                            \
                                          per_thread, symbol,  unexported_##symbol};               \
    __attribute__((constructor)) static void register_##symbol(void) {                             \
        standin_register(&entry_##symbol);                                                         \
    }                                                                                              \
    static CUresult unexported_##symbol parameters {                                               \
        standin_begin(&entry_##symbol);                                                            \
        return result;                                                                             \
    }                                                                                              \
    CUresult symbol parameters {                                                                   \
        standin_begin(&entry_##symbol);                                                            \
        return result;                                                                             \
    }

#define ENTRY(family, suffix, version, parameters, result)                                         \
    ENTRY_VARIANT(family##suffix, family, version, false, parameters, result)

/* A function with a per-thread-stream variant too. */
#define ENTRIES(family, suffix, stream_suffix, version, parameters, result)                        \
    ENTRY(family, suffix, version, parameters, result)                                             \
    ENTRY_VARIANT(family##suffix##stream_suffix, family, version, true, parameters, result)

struct CUctx_st {
    int device;
    int references;
    size_t stack_bytes;
    unsigned generation; /* new each time that the context is made */
};

struct CUgraph_st {
    struct work work[64];
    int count;
    bool replayed;
};

struct CUstream_st {
    CUcontext context;
    CUgraph capture;
    bool capture_is_invalid;
    bool in_use;
};

extern _Thread_local CUcontext standin_context;

/* Sleeps for the planted cost. With a kind of host work, tells the tracer about it. */
void standin_pay(const char *variable);
void standin_pay_traced(const char *variable, enum work_kind kind);

/* Sleeps until the made-up end of every kernel so far. */
void standin_await_kernels(void);

/* Managed memory has been allocated, and the next wait pays for its faults. */
extern _Atomic bool standin_will_fault;

/* What events go by: the made-up time of this thread's kernels so far. A wait lets every event
 * complete, and with STANDIN_EVENTS_LATE nothing else does. */
extern _Thread_local uint64_t standin_device_ns;
void standin_events_catch_up(void);

/* The stream whose capture began last, which is taken to be in the global mode, until that ends. */
extern CUstream standin_capturing;

CUstream standin_stream(CUstream stream);
CUresult standin_submit(struct work work, CUstream stream);
