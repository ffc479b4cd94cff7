#include "collector/analysis/start/scene.h"

#include "collector/base/memory.h"
#include "collector/base/sorted.h"
#include "collector/store/start.sql.h"

#define YOUNG_NS (10 * MS_NS)
#define TICK_NS (10 * MS_NS) /* the step in which the system counts time in the kernel */

/* Reading from memory is never this slow, so kernel time beyond that was for something else. */
enum { SLOWEST_NS_PER_BYTE = 5 };

#define NUMBER_OF(name, names) number_of(name, names, sizeof(names) / sizeof *(names))

static int number_of(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return (int)i;
    return 0;
}

static struct member *find_member(const struct scene *scene, int64_t id) {
    size_t index = SORTED_FIND(scene->members, scene->member_count, id, id);
    return index < scene->member_count && scene->members[index].id == id ? &scene->members[index]
                                                                         : NULL;
}

static void load_members(struct scene *scene) {
    int64_t *parents = NULL;
    size_t count = 0;
    FOR_EACH_ROW(row, sql_start_members(scene->catalog.db, scene->watch)) {
        *ARRAY_APPEND(parents, count) = row.parent < row.id ? row.parent : UNKNOWN;
        *ARRAY_APPEND(scene->members, scene->member_count) = (struct member){
            .id = row.id,
            .pid = row.pid,
            .life = {row.start_ns, row.end_ns},
            .program = catalog_keep(&scene->catalog, row.program),
            .python_minor = row.python_minor,
            .is_fork = row.is_fork == 1,
            .writes_bytecode = row.writes_bytecode != 0,
            .process = row.process,
            .loaded_ns = row.loaded_ns,
        };
    }
    for (size_t i = 0; i < count; i++)
        scene->members[i].parent = find_member(scene, parents[i]);
    free(parents);
}

static void load_looks(struct scene *scene, int64_t first_id, int64_t last_id) {
    struct catalog *catalog = &scene->catalog;
    FOR_EACH_ROW(row, sql_start_looks(catalog->db, first_id, last_id)) {
        struct member *member = find_member(scene, row.member);
        struct thread *thread =
            scene->thread_count ? &scene->threads[scene->thread_count - 1] : NULL;
        if (!member)
            continue;
        if (!thread || thread->member != member || thread->tid != row.tid) {
            thread = ARRAY_APPEND(scene->threads, scene->thread_count);
            *thread = (struct thread){member, row.tid};
        } else { /* a live trace may have caught two rows in the midst of a change */
            struct span *last = &scene->looks[scene->look_count - 1].span;
            if (row.start_ns <= last->start_ns)
                continue;
            last->end_ns = min_ns(last->end_ns, row.start_ns);
        }
        thread->count++;
        *ARRAY_APPEND(scene->looks, scene->look_count) = (struct look){
            {row.start_ns, row.end_ns},
            row.lag_ns,
            row.stack,
            row.awaited,
            row.kernel_ns,
            row.read_bytes,
            row.disk_bytes,
            .sightings = row.looks,
            .package = catalog_keep(catalog, row.package),
            .file = catalog_keep(catalog, row.file),
            .state = NUMBER_OF(row.state, look_state_names),
            .step = NUMBER_OF(row.step, import_step_names),
            .has_written = row.writes > 0,
            .timed_out = row.timed_out == 1,
        };
    }
    for (size_t i = 0, first = 0; i < scene->thread_count; first += scene->threads[i++].count) {
        struct thread *thread = &scene->threads[i];
        thread->looks = &scene->looks[first];
        if (!thread->member->thread_count++)
            thread->member->threads = thread;
    }
}

enum { FASTEST_BYTES_PER_NS = 20 };

/* A read from the page cache shows only as time in the kernel, and bytes. The system counts both
 * late, so they are handed back to the looks before. */
static void find_reading(struct thread *thread) {
    int64_t kernel_ns = 0;
    int64_t most_ns = 0;
    for (size_t i = thread->count; i-- > 0;) {
        struct look *look = &thread->looks[i];
        const struct look *later = i + 1 < thread->count ? look + 1 : look;
        if (!look->file || look->step == STEP_LOAD || later->file != look->file)
            kernel_ns = most_ns = 0;
        if (later->stack != look->stack)
            most_ns = min_ns(most_ns, 2 * TICK_NS);
        if (!look->file || look->step == STEP_LOAD)
            continue;
        kernel_ns = min_ns(kernel_ns, 2 * TICK_NS) + look->kernel_ns;
        if (look->state == LOOK_RUNNING) /* ticks may miss the time that it takes to ask a disk */
            kernel_ns = max_ns(kernel_ns, look->disk_bytes / FASTEST_BYTES_PER_NS);
        most_ns = min_ns(most_ns, INT64_MAX / 2) + look->read_bytes * SLOWEST_NS_PER_BYTE;
        if (look->state != LOOK_RUNNING)
            continue;
        look->reading_ns = min_ns(span_ns(look->span), min_ns(kernel_ns, most_ns));
        kernel_ns -= look->reading_ns;
        most_ns -= look->reading_ns;
    }
}

/* An interpreter has begun once it runs a line that is not part of an import. */
static int64_t find_begun_ns(const struct member *member) {
    const struct thread *thread = member_thread(member, member->pid);
    for (size_t i = 0; thread && member->python_minor > 0 && i < thread->count; i++) {
        const struct look *look = &thread->looks[i];
        if (look->stack != UNKNOWN && (!look->step || span_ns(look->span) > YOUNG_NS))
            return look->span.start_ns;
    }
    if (member->loaded_ns != UNKNOWN && member->python_minor == UNKNOWN && !member->is_fork)
        return member->loaded_ns;
    return max_ns(member->life.start_ns + YOUNG_NS, member->loaded_ns);
}

void scene_load(struct scene *scene) {
    load_members(scene);
    if (!scene->member_count)
        return;
    struct db *db = scene->catalog.db;
    int64_t first_id = scene->members[0].id;
    int64_t last_id = scene->members[scene->member_count - 1].id;
    load_looks(scene, first_id, last_id);
    for (size_t i = 0; i < scene->thread_count; i++)
        find_reading(&scene->threads[i]);
    for (size_t i = 0; i < scene->member_count; i++)
        scene->members[i].begun_ns = find_begun_ns(&scene->members[i]);
    FOR_EACH_ROW(row, sql_start_awaited(db, scene->watch))
        *ARRAY_APPEND(scene->awaited, scene->awaited_count) =
            (struct awaited_end){row.awaited, row.far_end, NUMBER_OF(row.kind, end_kind_names)};
    FOR_EACH_ROW(row, sql_start_held(db, first_id, last_id))
        if (find_member(scene, row.member))
            *ARRAY_APPEND(scene->held, scene->held_count) =
                (struct held_end){row.own_end, row.far_end, NUMBER_OF(row.kind, end_kind_names),
                                  find_member(scene, row.member), row.start_ns};
}

void scene_free(struct scene *scene) {
    free(scene->members);
    free(scene->threads);
    free(scene->looks);
    free(scene->awaited);
    free(scene->held);
}

const struct look *thread_look_before(const struct thread *thread, int64_t ns) {
    size_t next = SORTED_FIND(thread->looks, thread->count, span.start_ns, ns);
    return next ? &thread->looks[next - 1] : NULL;
}

struct thread *member_thread(const struct member *member, int64_t tid) {
    for (size_t i = 0; i < member->thread_count; i++)
        if (member->threads[i].tid == tid)
            return &member->threads[i];
    return member->threads;
}

bool member_is_child_of(const struct member *member, const struct member *parent) {
    while (member->parent && member->parent->pid == member->pid)
        member = member->parent;
    return member->parent && member->parent->pid == parent->pid;
}

const struct awaited_end *scene_first_awaited(const struct scene *scene, int64_t set) {
    size_t index = SORTED_FIND(scene->awaited, scene->awaited_count, set, set);
    return index < scene->awaited_count && scene->awaited[index].set == set ? &scene->awaited[index]
                                                                            : NULL;
}

const struct held_end *scene_first_holder(const struct scene *scene, int64_t own_end) {
    size_t index = SORTED_FIND(scene->held, scene->held_count, own_end, own_end);
    return index < scene->held_count && scene->held[index].own_end == own_end ? &scene->held[index]
                                                                              : NULL;
}
