#include "collector/analysis/timeline/sources.h"

#include "collector/base/memory.h"
#include "collector/store/catalog.sql.h"
#include "collector/store/timeline.sql.h"
#include "schema/kinds.h"

/* Every row needs two lookups, so their answers are remembered, in tables of a fixed size. */
enum { LANES_REMEMBERED = 1 << 12, SUBJECTS_REMEMBERED = 1 << 18 };
enum { ROWS_READ_AHEAD = 1024 };

struct remembered {
    uint64_t question; /* never 0 */
    int64_t answer;
};

struct sources sources_open(struct db *db, int64_t process) {
    return (struct sources){
        db,
        process,
        .key_numbers = KEYMAP_OF(uint32_t),
        .lanes = xcalloc(LANES_REMEMBERED, sizeof(struct remembered)),
        .subjects = xcalloc(SUBJECTS_REMEMBERED, sizeof(struct remembered)),
    };
}

void sources_close(struct sources *sources) {
    free(sources->keys);
    free(sources->lanes);
    free(sources->subjects);
    keymap_clear(&sources->key_numbers, NULL);
}

struct position sources_bound(struct sources *sources, bool past_last) {
    struct position position;
    for (int source = 0; source < EVENTS_END; source++) {
        struct event_ids ids = events_of_process(sources->db, source, sources->process);
        position.ids[source] = past_last ? ids.end : ids.first;
    }
    return position;
}

int64_t sources_thread(struct sources *sources, int64_t lane) {
    uint64_t question = (uint64_t)lane * 2 + 1;
    struct remembered *slot = &sources->lanes[(uint64_t)lane % LANES_REMEMBERED];
    if (slot->question != question) {
        struct lane_by_id_row row = sql_lane_by_id(sources->db, lane);
        *slot = (struct remembered){question, row.process == sources->process ? row.tid : UNKNOWN};
    }
    return slot->answer;
}

static enum call_kind kind_of_class(const char *class) {
    static const enum call_kind kinds[CLASS_END] = {
        [CLASS_LAUNCH] = IS_LAUNCH,       [CLASS_TRANSFER] = IS_COPY,   [CLASS_WAIT] = IS_WAIT,
        [CLASS_ALLOCATE] = IS_ALLOCATION, [CLASS_RELEASE] = IS_RELEASE, [CLASS_TIMER] = IS_TIMER,
    };
    for (uint32_t i = 0; class && i < CLASS_END; i++)
        if (call_class_name(i) && strcmp(class, call_class_name(i)) == 0)
            return kinds[i];
    return IS_OTHER;
}

static uint32_t look_up_key(struct sources *sources, enum event_table source, int64_t what,
                            bool is_captured) {
    struct call_key key = {UNKNOWN, what, source == EVENTS_COPIES ? IS_COPY : IS_OTHER};
    if (source == EVENTS_LAUNCHES)
        key = (struct call_key){sql_kernel_of_shape(sources->db, what), UNKNOWN, IS_LAUNCH};
    bool added;
    const int64_t identity[] = {key.kernel, key.name, source, is_captured};
    uint32_t *number = keymap_get(&sources->key_numbers, identity, sizeof identity, &added);
    if (added) {
        struct name_by_id_row row = key.name == UNKNOWN ? (struct name_by_id_row){0}
                                                        : sql_name_by_id(sources->db, key.name);
        if (source == EVENTS_CALLS && !is_captured)
            key.kind = kind_of_class(row.class);
        key.waits = key.kind == IS_WAIT || (row.name && strcmp(row.name, "d2h") == 0);
        *number = (uint32_t)sources->key_count;
        *ARRAY_APPEND(sources->keys, sources->key_count) = key;
    }
    return *number;
}

uint32_t sources_key(struct sources *sources, enum event_table source, int64_t what, int64_t mark) {
    bool is_captured = source == EVENTS_CALLS && mark == 1;
    uint64_t subject = (what == UNKNOWN ? 0 : (uint64_t)what) * 4 + source + is_captured;
    struct remembered *slot = &sources->subjects[subject % SUBJECTS_REMEMBERED];
    if (slot->question != subject + 1)
        *slot = (struct remembered){subject + 1, look_up_key(sources, source, what, is_captured)};
    return (uint32_t)slot->answer;
}

void sources_read(struct sources *sources, struct position from, struct position to,
                  struct call **calls, size_t *count) {
    for (int source = 0; source < EVENTS_END; source++) {
        FOR_EACH_ROW(row, sql_source_calls(sources->db, source, from.ids[source], to.ids[source])) {
            int64_t tid = sources_thread(sources, row.lane);
            if (tid == UNKNOWN || !time_is_plausible(row.start_ns))
                continue;
            uint32_t number = sources_key(sources, source, row.what, row.mark);
            const struct call_key *key = &sources->keys[number];
            *ARRAY_APPEND(*calls, *count) = (struct call){
                .start_ns = row.start_ns,
                .end_ns = row.start_ns + (time_is_plausible(row.host_ns) ? row.host_ns : 0),
                .tid = tid,
                .kernel = key->kernel,
                .name = key->name,
                .size = row.size,
                .stack = row.stack,
                .key = number,
                .kind = key->kind,
                .waits = key->waits,
                .is_pageable = source == EVENTS_COPIES && row.mark == 1,
            };
        }
    }
}

void sources_walk(struct sources *sources, struct position from, struct position to,
                  bool (*visit)(void *argument, const struct call *call), void *argument) {
    struct read_ahead {
        struct call *calls;
        size_t count;
        size_t next;
    } ahead[EVENTS_END] = {0};
    struct read_ahead *first;
    do {
        first = NULL;
        for (int source = 0; source < EVENTS_END; source++) {
            struct read_ahead *each = &ahead[source];
            while (each->next == each->count && from.ids[source] < to.ids[source]) {
                struct position end = from;
                end.ids[source] = events_skip(sources->db, source,
                                              (struct event_ids){from.ids[source], to.ids[source]},
                                              ROWS_READ_AHEAD);
                free(each->calls);
                *each = (struct read_ahead){0};
                sources_read(sources, from, end, &each->calls, &each->count);
                from = end;
            }
            if (each->next < each->count &&
                (!first || each->calls[each->next].start_ns < first->calls[first->next].start_ns))
                first = each;
        }
    } while (first && visit(argument, &first->calls[first->next++]));
    for (int source = 0; source < EVENTS_END; source++)
        free(ahead[source].calls);
}
