#include "collector/ingest/store.h"

#include "collector/base/memory.h"

enum { ROWS_BETWEEN_SIZE_CHECKS = 1024, LANES_REMEMBERED = 100000 };

static const char *const directions[COPY_DIRECTION_END] = {
    [COPY_H2D] = "h2d", [COPY_D2H] = "d2h", [COPY_D2D] = "d2d",
    [COPY_H2H] = "h2h", [COPY_P2P] = "p2p", [COPY_FILL] = "fill",
};

static const char *const memories[MEMORY_KIND_END] = {
    [MEMORY_PAGEABLE] = "pageable",
    [MEMORY_PINNED] = "pinned",
    [MEMORY_MANAGED] = "managed",
};

uint32_t store_name(struct store *store, const char *name) {
    if (!name)
        return 0;
    uint32_t *id = keymap_get(&store->names, name, strlen(name), NULL);
    if (!*id)
        *id = (uint32_t)db_run(store->db, "INSERT INTO t_name (name) VALUES (:name)", NULL,
                               TEXTS(name));
    return *id;
}

static void take_up_names(struct store *store) {
    sqlite3_stmt *row =
        db_query(store->db, "SELECT id, name FROM t_name WHERE name NOT NULL", NULL, NULL);
    while (db_next(store->db, row)) {
        const char *name = db_text(row, 1);
        *(uint32_t *)keymap_get(&store->names, name, strlen(name), NULL) = (uint32_t)db_int(row, 0);
    }
    for (int i = 0; i < COPY_DIRECTION_END; i++)
        store->direction_names[i] = store_name(store, directions[i]);
    for (int i = 0; i < MEMORY_KIND_END; i++)
        store->memory_names[i] = store_name(store, memories[i]);
}

static void start_batch(struct store *store, enum op_kind kind, const char *table, int columns,
                        struct usual_values usual) {
    char *sql = concat("SELECT coalesce(max(id), 0) FROM ", table, NULL);
    store->batches[kind] = (struct batch){
        .db = store->db,
        .table = table,
        .columns = columns,
        .usual = usual,
        .last_id = db_value(store->db, sql, NULL),
    };
    free(sql);
}

void store_init(struct store *store, struct db *db, int64_t process, uint64_t max_bytes) {
    *store = (struct store){
        .db = db,
        .process = process,
        .max_bytes = max_bytes,
        .rows_until_ns =
            db_value(db, "SELECT rows_until_ns FROM t_process WHERE id = ?", INTS(process)),
        .lanes = KEYMAP_OF(int64_t),
        .names = KEYMAP_OF(uint32_t),
    };
    enum { STACK = 1 << 5, COLD = 1 << 8, RESULT = 1 << 9, WEIGHT = 1 << 10 };
    start_batch(store, OP_LAUNCH, "t_launch", 11,
                (struct usual_values){.nulls = STACK | WEIGHT, .zeros = COLD | RESULT});
    start_batch(store, OP_COPY, "t_copy", 11, (struct usual_values){0});
    start_batch(store, OP_CALL, "t_call", 8, (struct usual_values){0});
    kernels_init(&store->kernels, db, process, store->rows_until_ns != UNKNOWN);
    take_up_names(store);
}

void store_free(struct store *store) {
    kernels_free(&store->kernels);
    keymap_clear(&store->lanes, NULL);
    keymap_clear(&store->names, NULL);
}

static int64_t lane_id(struct store *store, const struct lane *lane) {
    if (store->last_lane_id && memcmp(lane, &store->last_lane, sizeof *lane) == 0)
        return store->last_lane_id;
    int64_t *id = keymap_get_cached(&store->lanes, lane, sizeof *lane, LANES_REMEMBERED);
    if (!*id)
        *id = db_run(store->db, "INSERT INTO t_lane VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                     INTS(store->process, id_or_unknown(lane->tid), id_or_unknown(lane->context),
                          lane->device < 0 ? UNKNOWN : lane->device, id_or_unknown(lane->stream),
                          lane->graph),
                     NULL);
    store->last_lane = *lane;
    store->last_lane_id = *id;
    return *id;
}

bool store_has_room(struct store *store, int64_t now_ns) {
    if (store->rows_until_ns == UNKNOWN && ++store->rows_unchecked == ROWS_BETWEEN_SIZE_CHECKS) {
        store->rows_unchecked = 0;
        if ((uint64_t)db_bytes(store->db) >= store->max_bytes) {
            store->rows_until_ns = now_ns == UNKNOWN ? 0 : now_ns;
            store->kernels.rows_stopped = true;
        }
    }
    return store->rows_until_ns == UNKNOWN;
}

static void add_timed_bytes(struct timed_bytes *total, int64_t ns, int64_t bytes, int weight) {
    if (ns == UNKNOWN || bytes == UNKNOWN)
        return;
    total->count += weight;
    total->ns += ns * weight;
    total->bytes += bytes * weight;
}

static void add_to_totals(struct store *store, const struct op *op, int weight) {
    if (op->kind == OP_LAUNCH && op->result == 0) {
        kernels_add_times(&store->kernels, op, weight);
    } else if (op->kind == OP_COPY) {
        struct copy_total *total = &store->copy_totals[op->direction][op->memory];
        total->copies += weight;
        if (op->bytes == UNKNOWN)
            total->unsized += weight;
        else
            total->bytes += op->bytes * weight;
        add_timed_bytes(&total->host, op->host_ns, op->bytes, weight);
        add_timed_bytes(&total->gpu, op->gpu_ns, op->bytes, weight);
    }
}

static int64_t gpu_delay_ns(const struct op *op) {
    return op->gpu_ns == UNKNOWN || op->gpu_start_ns == UNKNOWN ? UNKNOWN
                                                                : op->gpu_start_ns - op->start_ns;
}

void store_op(struct store *store, struct op *op) {
    int64_t ordinal =
        op->kind == OP_LAUNCH && op->result == 0 ? kernels_count(&store->kernels, op) : UNKNOWN;
    add_to_totals(store, op, 1);
    op->stored = true;
    if (!store_has_room(store, op->start_ns))
        return;

    struct batch *batch = &store->batches[op->kind];
    int64_t lane = lane_id(store, &op->lane);
    int64_t stack = id_or_unknown(op->stack);
    if (op->kind == OP_LAUNCH)
        op->row = batch_add(batch, INTS(lane, op->start_ns, op->host_ns, gpu_delay_ns(op),
                                        op->gpu_ns, stack, op->shape, ordinal, op->cold, op->result,
                                        id_or_unknown(op->weight)));
    else if (op->kind == OP_COPY)
        op->row =
            batch_add(batch, INTS(lane, op->start_ns, op->host_ns, gpu_delay_ns(op), op->gpu_ns,
                                  stack, id_or_unknown(store->direction_names[op->direction]),
                                  id_or_unknown(store->memory_names[op->memory]), op->bytes,
                                  id_or_unknown(op->buffer), id_or_unknown(op->digest)));
    else
        op->row =
            batch_add(batch, INTS(lane, op->start_ns, op->host_ns, stack, id_or_unknown(op->name),
                                  op->bytes, (op->flags & CALL_CAPTURED) != 0,
                                  op->result == RESULT_UNKNOWN ? UNKNOWN : op->result));
}

void store_revise(struct store *store, const struct op *op, const struct op *before) {
    static const char *const updates[OP_KIND_END] = {
        [OP_LAUNCH] = ("UPDATE t_launch SET host_ns = ?2, gpu_delay_ns = ?3, gpu_ns = ?4,"
                       " weight = ?5 WHERE id = ?1"),
        [OP_COPY] = "UPDATE t_copy SET host_ns = ?2, gpu_delay_ns = ?3, gpu_ns = ?4 WHERE id = ?1",
        [OP_CALL] = "UPDATE t_call SET host_ns = ?2 WHERE id = ?1",
    };
    if (!op->stored)
        return;
    add_to_totals(store, before, -1);
    add_to_totals(store, op, 1);
    if (!op->row)
        return;
    struct batch *batch = &store->batches[op->kind];
    if (op->row > batch->last_id - batch->rows)
        batch_flush(batch);
    db_run(store->db, updates[op->kind],
           INTS(op->row, op->host_ns, gpu_delay_ns(op), op->gpu_ns, id_or_unknown(op->weight)),
           NULL);
}

/* Work inside the driver is kept past the size limit, as cold costs are worked out from it. */
void store_overhead(struct store *store, uint32_t tid, const char *work, int64_t start_ns,
                    int64_t duration_ns, bool in_driver) {
    if (in_driver || store_has_room(store, start_ns))
        db_run(store->db, "INSERT INTO t_overhead VALUES (?, ?, :work, ?, ?, ?)",
               INTS(store->process, tid, start_ns, duration_ns, in_driver), TEXTS(work));
}

static void write_copy_total(struct store *store, int direction, int memory) {
    const struct copy_total *t = &store->copy_totals[direction][memory];
    if (t->copies)
        db_run(store->db,
               "INSERT INTO t_copy_total VALUES (?, :direction, :memory, ?, ?, ?, ?, ?, ?)",
               INTS(store->process, t->copies, t->unsized ? UNKNOWN : t->bytes,
                    t->host.count ? t->host.ns : UNKNOWN, t->host.bytes,
                    t->gpu.count ? t->gpu.ns : UNKNOWN, t->gpu.bytes),
               TEXTS(directions[direction], memories[memory]));
}

void store_flush(struct store *store) {
    for (int kind = 0; kind < OP_KIND_END; kind++)
        batch_flush(&store->batches[kind]);
    kernels_write(&store->kernels);
    db_run(store->db, "DELETE FROM t_copy_total WHERE process = ?", INTS(store->process), NULL);
    for (int direction = 0; direction < COPY_DIRECTION_END; direction++)
        for (int memory = 0; memory < MEMORY_KIND_END; memory++)
            write_copy_total(store, direction, memory);
}
