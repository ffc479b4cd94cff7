#include "collector/ingest/ingest.h"

#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/store/events.sql.h"
#include "collector/store/process.sql.h"
#include "schema/kinds.h"

/* A trace that a collector writes has one process. */
enum { PROCESS = 1 };

enum { FIRST_TOUCHES_COLD = 16 };

void ingest_init(struct ingest *ingest, struct db *db, struct timebase timebase, int64_t pid,
                 uint64_t max_bytes) {
    *ingest = (struct ingest){
        .db = db,
        .process = PROCESS,
        .timebase = timebase,
    };
    sql_process_add(db, PROCESS, pid, timebase.origin_unix_ns);
    sql_process_put_first_fact(db, PROCESS, "accspy_version", ACCSPY_VERSION);
    store_init(&ingest->store, db, PROCESS, max_bytes);
    ingest->intervals.store = &ingest->store;
    join_init(&ingest->join, &ingest->store);
    stacks_init(&ingest->stacks, db);
    definitions_init(&ingest->definitions, &ingest->store, &ingest->stacks);
    threads_init(&ingest->threads, db, PROCESS);
}

void ingest_flush(struct ingest *ingest) {
    store_flush(&ingest->store);
    intervals_flush(&ingest->intervals);
    threads_flush(&ingest->threads, ingest->store.rows_until_ns == UNKNOWN);
}

void ingest_free(struct ingest *ingest) {
    free(ingest->pauses.items);
    definitions_free(&ingest->definitions);
    stacks_free(&ingest->stacks);
    join_free(&ingest->join);
    store_free(&ingest->store);
}

static void on_fact(struct ingest *ingest, const struct record_text *fact) {
    const char *equals = strchr(fact->text, '=');
    if (!equals)
        return;
    char *key = xstrndup(fact->text, (size_t)(equals - fact->text));
    sql_process_put_identity(ingest->db, ingest->process, key, equals + 1);
    if (sqlite3_changes(ingest->db->handle) == 0)
        sql_process_put_fact(ingest->db, ingest->process, key, equals + 1);
    free(key);
}

/* A program that uses both CUDA and OpenCL has two sources of device times. The trace then gives
 * the state and the reason of the one that is not full. */
static void on_timing(struct ingest *ingest, const struct record_text *timing) {
    static const char *const names[] = {[TIMING_OFF] = "off",
                                        [TIMING_FULL] = "full",
                                        [TIMING_SAMPLED] = "sampled",
                                        [TIMING_UNAVAILABLE] = "unavailable",
                                        [TIMING_STOPPED] = "partial"};
    uint32_t state = timing->head.id;
    if (state > TIMING_STOPPED || timing->head.flags >= TIMING_SOURCE_END)
        return;
    ingest->timings[timing->head.flags] = state;
    uint32_t other = ingest->timings[!timing->head.flags];
    uint32_t by_tracer = ingest->timings[TIMING_BY_TRACER];
    ingest->join.device_is_traced = by_tracer == TIMING_FULL;
    bool is_mixed = other && other != state && (other == TIMING_FULL || state == TIMING_FULL);
    bool is_sampled = state == TIMING_SAMPLED || other == TIMING_SAMPLED;
    const char *name = names[!is_mixed ? state : is_sampled ? TIMING_SAMPLED : TIMING_STOPPED];
    debug_log("ingest", "device timing is now %s", name ? name : "unknown");
    sql_process_set_timing(ingest->db, ingest->process, name,
                           (by_tracer ? by_tracer : state) == TIMING_FULL);
    if (!is_mixed || (!is_sampled && state != TIMING_FULL))
        sql_process_set_timing_note(
            ingest->db, ingest->process, timing->text,
            state == TIMING_STOPPED ? ingest_time_ns(ingest, timing->head.ticks) : UNKNOWN);
}

static void on_detail(struct ingest *ingest, uint32_t tid, const struct record_detail *detail) {
    size_t room = ((size_t)detail->head.words * 8 - sizeof *detail) / sizeof *detail->frames;
    size_t count = detail->head.id < room ? detail->head.id : room;
    ingest->detail.tid = tid;
    ingest->detail.ticks = detail->head.ticks;
    ingest->detail.own_ticks = detail->own_ticks;
    ingest->detail.stack = stacks_store(&ingest->stacks, detail->frames, count);
}

static bool has_detail(const struct ingest *ingest, uint32_t tid, const struct record_head *head) {
    return ingest->detail.ticks == head->ticks && ingest->detail.tid == tid;
}

static void note_cold_work(struct ingest *ingest, const struct record_head *head) {
    ingest->has_new_phases = true;
    ingest->cold_ns = ingest_time_ns(ingest, head->ticks);
    ingest->ops_since_cold = 0;
}

static void on_interval(struct ingest *ingest, uint32_t tid, const struct record_interval *record) {
    const struct record_head *head = &record->head;
    if (head->id != INTERVAL_RANGE)
        note_cold_work(ingest, head);
    int64_t now_ns = ingest_time_ns(ingest, head->ticks);
    threads_see(&ingest->threads, tid, now_ns, now_ns);
    if (head->type == RECORD_END)
        intervals_end(&ingest->intervals, record, now_ns);
    else
        intervals_begin(&ingest->intervals, tid, record,
                        ingest_time_ns(ingest, record->start_ticks),
                        has_detail(ingest, tid, head) ? ingest->detail.stack : 0);
}

/* A program may touch new memory in every pass of its loop, for ever. So only the first few such
 * phases count as cold work, and the rest stop at the size limit. */
static void on_phase(struct ingest *ingest, uint32_t tid, const struct record_phase *phase) {
    int64_t start_ns = ingest_time_ns(ingest, phase->start_ticks);
    bool is_of_faults = phase->kind == PHASE_FIRST_TOUCH || phase->kind == PHASE_MAPPED_READ;
    if (!is_of_faults || ingest->first_touches++ < FIRST_TOUCHES_COLD)
        note_cold_work(ingest, &phase->head);
    else if (!store_has_room(&ingest->store, start_ns))
        return;
    ingest->compiles += phase->head.flags & PHASE_LOADED_COMPILER;
    threads_see(&ingest->threads, tid, start_ns, ingest_time_ns(ingest, phase->end_ticks));
    struct definitions *known = &ingest->definitions;
    sql_phase_add(ingest->db, ingest->process, tid, phase_kind_name(phase->kind), start_ns,
                  ingest_time_ns(ingest, phase->end_ticks) - start_ns,
                  id_or_unknown(definitions_row(known, RECORD_CALL_NAME, phase->head.id)),
                  phase->symbol ? kernel_id(definitions_kernel(known, phase->symbol)) : UNKNOWN,
                  id_or_unknown(definitions_row(known, RECORD_MODULE, phase->module)),
                  has_detail(ingest, tid, &phase->head) ? id_or_unknown(ingest->detail.stack)
                                                        : UNKNOWN,
                  (phase->head.flags & PHASE_LOADED_COMPILER) != 0,
                  timebase_duration_ns(&ingest->timebase, phase->lead_in_ticks),
                  bytes_or_unknown(phase->amount), bytes_or_unknown(phase->extent));
}

/* Kernels of one name may have different code. A launch call's symbol tells which, but the device
 * reports only the name, and so gets the resources that all of that name agree on. */
static void describe_launch(struct ingest *ingest, struct op *op, uint32_t symbol,
                            const struct launch_shape *sizes, bool by_host) {
    const struct definition *definition =
        definitions_find(&ingest->definitions, RECORD_SYMBOL, symbol);
    op->kind = OP_LAUNCH;
    op->kernel = definition ? definition->kernel : definitions_kernel(&ingest->definitions, symbol);
    const struct resources *known =
        definition && by_host ? &definition->resources : kernel_resources(op->kernel);
    op->shape = kernels_shape_id(&ingest->store.kernels, op->kernel, op->lane.device, sizes,
                                 resources_on(known, op->lane.device));
}

static void describe_copy(struct op *op, const struct copy_shape *shape) {
    op->kind = OP_COPY;
    op->bytes = bytes_or_unknown(shape->bytes);
    op->direction = shape->direction < COPY_DIRECTION_END ? shape->direction : COPY_UNKNOWN;
    op->memory = shape->memory < MEMORY_KIND_END ? shape->memory : MEMORY_NONE;
}

static void on_host_op(struct ingest *ingest, uint32_t tid, const struct record_op *record) {
    const struct record_head *head = &record->head;
    bool detailed = has_detail(ingest, tid, head);
    const struct definition *stream =
        definitions_find(&ingest->definitions, RECORD_STREAM, record->stream);
    struct op op = {
        .start_ns = ingest_time_ns(ingest, record->start_ticks),
        .host_ns =
            timebase_duration_ns(&ingest->timebase, head->ticks - record->start_ticks -
                                                        (detailed ? ingest->detail.own_ticks : 0)),
        .gpu_start_ns = UNKNOWN,
        .gpu_ns = UNKNOWN,
        .lane = stream ? stream->lane : (struct lane){.device = -1},
        .stack = detailed ? ingest->detail.stack : 0,
        .flags = head->flags,
    };
    op.lane.tid = tid;

    if (head->type == RECORD_LAUNCH) {
        const struct record_launch *launch = (const void *)record;
        describe_launch(ingest, &op, head->id, &launch->shape, true);
        op.cold = head->flags & LAUNCH_COLD;
        op.result = launch->result;
    } else if (head->type == RECORD_COPY) {
        const struct record_copy *copy = (const void *)record;
        describe_copy(&op, &copy->shape);
        op.buffer = (int64_t)(copy->buffer & INT64_MAX);
        op.digest = (uint32_t)copy->digest;
        if (head->flags & COPY_IN_BATCH)
            op.host_ns = UNKNOWN;
    } else {
        const struct record_call *call = (const void *)record;
        op.kind = OP_CALL;
        op.name = (uint32_t)definitions_row(&ingest->definitions, RECORD_CALL_NAME, head->id);
        op.bytes = head->flags & CALL_HAS_BYTES ? bytes_or_unknown(call->bytes) : UNKNOWN;
        op.result = call->result;
    }
    ingest->ops_since_cold++;
    pauses_see(&ingest->pauses, (struct pause){ingest->last_op_ns, op.start_ns, tid}, &op);
    int64_t end_ns = ingest_time_ns(ingest, head->ticks);
    ingest->last_op_ns = end_ns > ingest->last_op_ns ? end_ns : ingest->last_op_ns;
    threads_see(&ingest->threads, tid, op.start_ns, end_ns);
    join_add_call(&ingest->join, &op, record->correlation, end_ns);
}

/* When a traced time began, or UNKNOWN if it has no time or one from before the process. */
static int64_t traced_start_ns(const struct ingest *ingest, const struct record_head *head,
                               struct traced_time time) {
    int64_t now_ns = ingest_time_ns(ingest, head->ticks);
    bool valid = time.duration_ns >= 0 && time.duration_ns < LONGEST_NS && time.age_ns <= now_ns &&
                 time.age_ns > -LONGEST_NS;
    return valid ? now_ns - time.age_ns : UNKNOWN;
}

static struct op device_op(struct ingest *ingest, const struct record_head *head,
                           struct traced_time time, int32_t device) {
    int64_t start_ns = traced_start_ns(ingest, head, time);
    return (struct op){
        .host_ns = UNKNOWN,
        .gpu_start_ns = start_ns,
        .gpu_ns = start_ns == UNKNOWN ? UNKNOWN : time.duration_ns,
        .lane = *definitions_device_lane(&ingest->definitions, device),
        .flags = head->flags,
    };
}

static void on_device_kernel(struct ingest *ingest, const struct record_device_kernel *kernel) {
    const struct record_head *head = &kernel->head;
    struct op op = device_op(ingest, head, kernel->time, head->flags - 1);
    op.flags = 0;
    if (join_time_launch(&ingest->join, &op, head->id))
        return;
    describe_launch(ingest, &op, kernel->symbol, &kernel->shape, false);
    join_add_device_op(&ingest->join, &op, head->id, ingest_time_ns(ingest, head->ticks));
}

static void on_sample(struct ingest *ingest, const struct record_sample *sample) {
    const struct op op = {
        .gpu_start_ns = UNKNOWN,
        .gpu_ns = sample->duration_ns > 0 ? sample->duration_ns : UNKNOWN,
        .weight = (uint16_t)sample->weight,
    };
    if (op.weight && sample->duration_ns < LONGEST_NS)
        join_time_launch(&ingest->join, &op, sample->head.id);
}

static void on_device_copy(struct ingest *ingest, const struct record_device_copy *copy) {
    const struct record_head *head = &copy->head;
    struct op op = device_op(ingest, head, copy->time, copy->device);
    describe_copy(&op, &copy->shape);
    join_add_device_op(&ingest->join, &op, head->id, ingest_time_ns(ingest, head->ticks));
}

static void on_span(struct ingest *ingest, const struct record_span *span) {
    int64_t start_ns = traced_start_ns(ingest, &span->head, span->time);
    if (start_ns == UNKNOWN)
        return;
    if (span->head.id == SPAN_TRACER_WORK) {
        join_add_tracer_work(&ingest->join, span->tid, start_ns, span->time.duration_ns,
                             ingest_time_ns(ingest, span->head.ticks));
        return;
    }
    if (span->head.id == SPAN_DEVICE_FAULTS) {
        if (store_has_room(&ingest->store, start_ns))
            sql_device_fault_add(ingest->db, ingest->process, start_ns, span->time.duration_ns,
                                 span->amount);
        return;
    }
    if (span->head.id == SPAN_LATE_COMPILE || span->head.id == SPAN_LATE_LOAD) {
        note_cold_work(ingest, &span->head);
        sql_phase_add_late(ingest->db, ingest->process,
                           phase_kind_name(span->head.id == SPAN_LATE_COMPILE ? PHASE_LATE_COMPILE
                                                                              : PHASE_LATE_LOAD),
                           start_ns, span->time.duration_ns,
                           kernel_id(definitions_kernel(&ingest->definitions, span->amount)));
        return;
    }
    ingest->has_new_phases = true;
    ingest->compiles += span->head.id == SPAN_JIT_COMPILE;
    sql_jit_add(ingest->db, ingest->process, id_or_unknown(span->tid), jit_kind_name(span->head.id),
                start_ns, span->time.duration_ns, span->text);
}

static void on_overhead(struct ingest *ingest, uint32_t tid, const struct record_overhead *work) {
    static const char *const names[OVERHEAD_KIND_END] = {
        [OVERHEAD_START] = "start-up",
        [OVERHEAD_CALL] = "around a call",
        [OVERHEAD_DEVICE_TRACER] = "device tracer",
    };
    if (work->head.id == OVERHEAD_START)
        sql_process_set_first_call(ingest->db, ingest->process,
                                   ingest_time_ns(ingest, work->start_ticks));
    if (work->head.id < OVERHEAD_KIND_END)
        store_overhead(&ingest->store, tid, names[work->head.id],
                       ingest_time_ns(ingest, work->start_ticks),
                       timebase_duration_ns(&ingest->timebase, work->own_ticks), false);
}

static void on_object(struct ingest *ingest, const struct record_object *object) {
    stacks_add_object(&ingest->stacks, object,
                      ingest->timebase.origin_unix_ns + ingest_time_ns(ingest, object->head.ticks));
}

void ingest_record(void *context, uint32_t tid, const union record *any) {
    struct ingest *ingest = context;
    const void *record = any;
    switch (any->head.type) {
    case RECORD_LAUNCH:
    case RECORD_COPY:
    case RECORD_CALL:
        on_host_op(ingest, tid, record);
        break;
    case RECORD_DEVICE_KERNEL:
        on_device_kernel(ingest, record);
        break;
    case RECORD_DEVICE_COPY:
        on_device_copy(ingest, record);
        break;
    case RECORD_SAMPLE:
        on_sample(ingest, record);
        break;
    case RECORD_DETAIL:
        on_detail(ingest, tid, record);
        break;
    case RECORD_PHASE:
        on_phase(ingest, tid, record);
        break;
    case RECORD_SPAN:
        on_span(ingest, record);
        break;
    case RECORD_BEGIN:
    case RECORD_END:
        on_interval(ingest, tid, record);
        break;
    case RECORD_SCRIPT_PLACE:
        stacks_add_place(&ingest->stacks, record);
        break;
    case RECORD_OVERHEAD:
        on_overhead(ingest, tid, record);
        break;
    case RECORD_DEVICE:
        shapes_add_device(&ingest->store.kernels.shapes, ingest->process, (int32_t)any->head.id,
                          &((const struct record_device *)record)->limits);
        break;
    case RECORD_OBJECT:
        on_object(ingest, record);
        break;
    case RECORD_FACT:
        on_fact(ingest, record);
        break;
    case RECORD_TIMING:
        on_timing(ingest, record);
        break;
    default:
        definitions_add(&ingest->definitions, &any->head);
    }
}
