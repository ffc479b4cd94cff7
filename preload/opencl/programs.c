#include "preload/opencl/programs.h"

#include "common/hash.h"
#include "preload/core/draws.h"
#include "preload/core/objects.h"
#include "preload/opencl/events.h"

#include <stdlib.h>

/* PoCL compiles a kernel for each group size, and apart for an offset and for a grid this wide. */
enum { WIDE_GRID = 65535, VARIANTS_MAX = 256 };

static uint32_t define_module(cl_program program, enum image_kind kind, const void *image,
                              size_t bytes) {
    struct record_module record = {
        .head = {.type = RECORD_MODULE, .id = api_new_id(ID_MODULE)},
        .address = (uintptr_t)image,
        .bytes = bytes,
        .image = kind,
    };
    objects_record_new();
    spool_write_text(&record, sizeof record, NULL);
    opencl_set(OPENCL_PROGRAM, (uintptr_t)program, 0, record.head.id);
    return record.head.id;
}

void opencl_program_made(struct opencl_call *call, cl_program program, enum image_kind kind,
                         const void *image, size_t bytes) {
    struct record_phase *phase = call_add_phase(&call->base, PHASE_IMAGE_READ);
    phase->module = define_module(program, kind, image, bytes);
}

void opencl_source_read(struct opencl_call *call, cl_program program, cl_uint count,
                        const char **texts, const size_t *lengths) {
    size_t bytes = 0;
    for (cl_uint i = 0; i < count; i++)
        bytes += lengths && lengths[i] ? lengths[i] : strlen(texts[i]);
    opencl_program_made(call, program, IMAGE_SOURCE, count ? texts[0] : NULL, bytes);
}

/* A build that finds errors in the source took its time too. A program that is built again has new
 * code, and so is a new module. */
void opencl_built(struct opencl_call *call, cl_int status, cl_program program) {
    if (status != CL_SUCCESS && status != CL_BUILD_PROGRAM_FAILURE &&
        status != CL_COMPILE_PROGRAM_FAILURE && status != CL_LINK_PROGRAM_FAILURE)
        return;
    struct record_phase *phase = call_add_phase(&call->base, PHASE_BUILD);
    phase->module = (uint32_t)opencl_get(OPENCL_PROGRAM, (uintptr_t)program, 0);
    if (opencl_get(OPENCL_BUILT, phase->module, 0))
        phase->module = define_module(program, IMAGE_UNKNOWN, NULL, 0);
    opencl_set(OPENCL_BUILT, phase->module, 0, 1);
}

void opencl_linked(struct opencl_call *call, cl_int status, cl_program program) {
    if (program)
        define_module(program, IMAGE_BINARY, NULL, 0);
    opencl_built(call, status, program);
}

/* Some implementations finish compiling only when they are asked for the binaries, or for their
 * sizes. Reading them from a cache may take a millisecond or two, and is no compile. */
void opencl_program_asked(struct opencl_call *call, cl_program program, cl_program_info name) {
    if ((name != CL_PROGRAM_BINARIES && name != CL_PROGRAM_BINARY_SIZES) ||
        call->base.end_ticks - call->base.start_ticks < 10 * clock_ticks_per_ms)
        return;
    struct record_phase *phase = call_add_phase(&call->base, PHASE_BINARY_BUILD);
    phase->module = (uint32_t)opencl_get(OPENCL_PROGRAM, (uintptr_t)program, 0);
}

/* Some programs make a kernel for every launch. Those of one name in one program are one symbol. */
static uint64_t identify(struct opencl_call *call, cl_kernel kernel, bool *is_new) {
    char small[256];
    size_t bytes = 0;
    cl_program program;
    if (!OPENCL_ASK(kernel_info, kernel, CL_KERNEL_PROGRAM, &program) ||
        opencl.kernel_info(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &bytes) != CL_SUCCESS ||
        bytes == 0)
        return 0;
    uint32_t module = (uint32_t)opencl_get(OPENCL_PROGRAM, (uintptr_t)program, 0);
    char *name = bytes <= sizeof small ? small : malloc(bytes);
    uint64_t identity = 0;
    if (name &&
        opencl.kernel_info(kernel, CL_KERNEL_FUNCTION_NAME, bytes, name, NULL) == CL_SUCCESS) {
        name[bytes - 1] = '\0';
        identity = opencl_get(OPENCL_NAME, hash_text(name), module);
        *is_new = !identity;
        if (*is_new) {
            call_mark_slow(&call->base);
            identity = (uint64_t)module << 32 | api_define_symbol(name, module);
            opencl_set(OPENCL_NAME, hash_text(name), module, identity);
        }
    }
    if (name != small)
        free(name);
    opencl_set(OPENCL_KERNEL, (uintptr_t)kernel, 0, identity);
    return identity;
}

static void add_phase(struct opencl_call *call, enum phase_kind kind, uint64_t identity) {
    struct record_phase *phase = call_add_phase(&call->base, kind);
    phase->symbol = (uint32_t)identity;
    phase->module = (uint32_t)(identity >> 32);
}

void opencl_kernels_made(struct opencl_call *call, const cl_kernel *kernels, cl_uint count) {
    uint64_t made = 0;
    for (cl_uint i = 0; i < count; i++) {
        bool is_new = false;
        uint64_t identity = identify(call, kernels[i], &is_new);
        made = is_new ? identity : made;
    }
    if (made) /* the time for several is their module's */
        add_phase(call, PHASE_FUNCTION_LOAD, count == 1 ? made : made >> 32 << 32);
}

void opencl_kernel_forget(cl_kernel kernel) {
    opencl_set(OPENCL_KERNEL, (uintptr_t)kernel, 0, 0);
}

static uint32_t narrow(size_t size) {
    return size <= UINT32_MAX ? (uint32_t)size : 0;
}

/* Without a local size the implementation chooses, and only the global size is known. */
static struct launch_shape shape_of(struct work_size size) {
    struct launch_shape shape = {.shared_bytes = SHARED_BYTES_UNKNOWN};
    for (cl_uint i = 0; i < 3; i++) {
        size_t global = i >= size.dimensions ? 1 : size.global ? size.global[i] : 0;
        size_t local = !size.local ? 0 : i < size.dimensions ? size.local[i] : 1;
        shape.block[i] = narrow(local);
        shape.grid[i] = narrow(local ? (global + local - 1) / local : global);
    }
    return shape;
}

/* What the queue's device may yet compile the kernel for, as a hash, or 0. */
static uint64_t new_variant(uint32_t symbol, const struct opencl_queue *queue,
                            struct work_size size) {
    if (!symbol || !queue || !queue->compiles_late || size.dimensions > 3)
        return 0;
    uint64_t hash = (uint32_t)queue->device;
    for (cl_uint i = 0; i < size.dimensions && size.global; i++) {
        hash = hash * 1000003 + (size.local ? size.local[i] : size.global[i]);
        hash = hash * 4 + (size.global[i] >= WIDE_GRID ? 2U : 0U) + (size.offset && size.offset[i]);
    }
    hash = hash ? hash : 1;
    bool is_new = !opencl_get(OPENCL_VARIANT, hash, symbol) &&
                  opencl_get(OPENCL_VARIANTS, symbol, 0) < VARIANTS_MAX;
    return is_new ? hash : 0;
}

static void keep_variant(uint32_t symbol, uint64_t hash) {
    opencl_set(OPENCL_VARIANTS, symbol, 0, opencl_get(OPENCL_VARIANTS, symbol, 0) + 1);
    opencl_set(OPENCL_VARIANT, hash, symbol, 1);
}

static uint32_t draw(uint32_t symbol) {
    return config.gpu == GPU_SAMPLED && symbol && draws_is_due(symbol) ? draws_take(symbol) : 0;
}

/* A launch that may be compiled late needs an event, drawn or not. So does one of a kernel that is
 * not known yet, as it can be drawn only once the call has shown that the handle is good. */
cl_event *opencl_launch_begin(struct opencl_call *call, cl_command_queue queue, cl_kernel kernel,
                              struct work_size size, cl_event *event) {
    opencl_work_begin(call, queue);
    call->identity = opencl_get(OPENCL_KERNEL, (uintptr_t)kernel, 0);
    uint32_t symbol = (uint32_t)call->identity;
    call->weight = draw(symbol);
    bool needs_event = config.gpu != GPU_SAMPLED || call->weight || !symbol ||
                       new_variant(symbol, call->known_queue, size);
    return needs_event ? opencl_work_time(call, event) : event;
}

/* The sizes of a launch that failed may not be there to read. */
void opencl_launched(struct opencl_call *call, cl_int status, cl_kernel kernel,
                     struct work_size size) {
    uint64_t identity = call->identity;
    struct record_launch record = {
        .op.head = {.type = RECORD_LAUNCH, .id = (uint32_t)identity},
        .shape.shared_bytes = SHARED_BYTES_UNKNOWN,
        .result = status,
    };
    if (status != CL_SUCCESS) {
        if (call->weight)
            draws_note_failure((uint32_t)identity, call->weight);
        call_write(&call->base, &record.op, sizeof record);
        return;
    }

    if (!identity) {
        bool is_new;
        identity = identify(call, kernel, &is_new);
        call->weight = draw((uint32_t)identity);
    }
    uint32_t symbol = (uint32_t)identity;
    const struct opencl_queue *queue = opencl_work_queue(call);
    uint32_t context = queue ? queue->context : 0;
    if (symbol && !opencl_get(OPENCL_LAUNCHED, symbol, context)) {
        opencl_set(OPENCL_LAUNCHED, symbol, context, 1);
        add_phase(call, PHASE_FIRST_LAUNCH, identity);
    }
    uint64_t variant = new_variant(symbol, queue, size);
    bool may_compile = variant != 0;
    if (may_compile) {
        call_mark_slow(&call->base);
        keep_variant(symbol, variant);
    }
    call_count_launch(&call->base);
    record.op.head.id = symbol;
    record.op.head.flags = call->base.phase_count || (may_compile && size.local) ? LAUNCH_COLD : 0;
    record.shape = shape_of(size);
    opencl_work_done(call, &record.op, sizeof record,
                     (struct timed_command){.symbol = symbol,
                                            .weight = call->weight,
                                            .is_kernel = true,
                                            .may_compile = may_compile,
                                            .may_load = record.op.head.flags & LAUNCH_COLD,
                                            .launch = record.shape});
}
