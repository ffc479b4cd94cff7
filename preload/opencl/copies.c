#include "preload/opencl/copies.h"

#include "preload/core/buffers.h"
#include "preload/opencl/events.h"

enum { ALLOCATIONS_MAX = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation {
    uintptr_t start;
    size_t bytes;
} allocations[ALLOCATIONS_MAX];
static size_t allocation_count;
static bool some_are_unknown;

cl_event *opencl_copy_begin(struct opencl_call *call, cl_command_queue queue, cl_event *event) {
    opencl_work_begin(call, queue);
    return config.gpu == GPU_FULL ? opencl_work_time(call, event) : event;
}

/* OpenCL doesn't say whether the host's memory is pinned. */
void opencl_copied_buffer(struct opencl_call *call, enum copy_direction direction, uint64_t bytes,
                          const void *buffer, uintptr_t device_end) {
    struct record_copy record = {
        .op.head = {.type = RECORD_COPY, .id = call->base.id},
        .shape = {bytes, direction, MEMORY_NONE},
        .buffer = (uintptr_t)buffer,
    };
    buffers_observe(&call->base, &record, device_end, true);
    opencl_work_done(call, &record.op, sizeof record, (struct timed_command){.copy = record.shape});
}

void opencl_copied(struct opencl_call *call, enum copy_direction direction, uint64_t bytes) {
    opencl_copied_buffer(call, direction, bytes, NULL, 0);
}

uint64_t opencl_region_bytes(cl_mem image, const size_t *region) {
    size_t each = 1;
    if (!region || (image && !OPENCL_ASK(image_info, image, CL_IMAGE_ELEMENT_SIZE, &each)))
        return COPY_BYTES_UNKNOWN;
    return (uint64_t)each * region[0] * region[1] * region[2];
}

void opencl_shared_made(struct opencl_call *call, const void *address, size_t bytes) {
    opencl_note_bytes(call, bytes);
    pthread_mutex_lock(&lock);
    if (allocation_count < ALLOCATIONS_MAX)
        allocations[allocation_count++] = (struct allocation){(uintptr_t)address, bytes};
    else
        some_are_unknown = true;
    pthread_mutex_unlock(&lock);
}

static struct allocation *holder_of(const void *address) {
    for (struct allocation *each = allocations; each < allocations + allocation_count; each++)
        if ((uintptr_t)address - each->start < each->bytes)
            return each;
    return NULL;
}

void opencl_shared_forget(cl_uint count, void *const *addresses) {
    pthread_mutex_lock(&lock);
    for (cl_uint i = 0; addresses && i < count; i++) {
        struct allocation *freed = holder_of(addresses[i]);
        if (freed)
            *freed = allocations[--allocation_count];
    }
    pthread_mutex_unlock(&lock);
}

enum copy_direction opencl_shared_direction(const void *to, const void *from) {
    pthread_mutex_lock(&lock);
    bool to_device = holder_of(to);
    bool from_device = holder_of(from);
    bool is_sure = !some_are_unknown || (to_device && from_device);
    pthread_mutex_unlock(&lock);
    if (!is_sure)
        return COPY_UNKNOWN;
    return to_device ? (from_device ? COPY_D2D : COPY_H2D) : from_device ? COPY_D2H : COPY_H2H;
}

void opencl_shared_reset(void) {
    pthread_mutex_init(&lock, NULL);
}
