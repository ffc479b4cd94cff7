#include "collector/analysis/start/ends.h"

#include "collector/analysis/timeline/sources.h"
#include "collector/store/start.sql.h"

#define REAL_WAIT_NS (20 * MS_NS)

struct last_calls {
    int64_t until_ns;
    struct call any;
    struct call work; /* or the first wait after that */
};

static bool note_call(void *argument, const struct call *call) {
    struct last_calls *last = argument;
    if (call->start_ns >= last->until_ns)
        return false;
    last->any = *call;
    if (call->kind < IS_WAIT || (call->kind == IS_WAIT && last->work.tid && !last->work.waits))
        last->work = *call;
    return true;
}

static struct last_calls find_last_calls(struct db *db, int64_t process, int64_t until_ns) {
    struct last_calls last = {until_ns};
    struct sources sources = sources_open(db, process);
    sources_walk(&sources, sources_bound(&sources, false), sources_bound(&sources, true), note_call,
                 &last);
    sources_close(&sources);
    return last;
}

struct thread *ends_find_caller(struct scene *scene, struct member *member, int64_t ns) {
    struct last_calls last = find_last_calls(scene->catalog.db, member->process, ns);
    return member_thread(member, last.work.tid ? last.work.tid : last.any.tid);
}

/* With no loop, the device's own clock says when its work ended, or else the wait for that does. */
static struct moment find_last_work(struct db *db, struct member *member) {
    struct last_calls last = find_last_calls(db, member->process, INT64_MAX);
    if (!last.any.tid)
        return (struct moment){0};
    if (!last.work.tid)
        return (struct moment){{member_thread(member, last.any.tid), last.any.end_ns},
                               "the last call, as the device was given no work"};
    struct event_ids launches = events_of_process(db, EVENTS_LAUNCHES, member->process);
    struct event_ids copies = events_of_process(db, EVENTS_COPIES, member->process);
    int64_t end_ns =
        sql_start_device_end_ns(db, launches.first, launches.end, copies.first, copies.end);
    if (!time_is_plausible(end_ns) || last.work.kind != IS_WAIT || end_ns > last.work.end_ns)
        end_ns = time_is_plausible(end_ns) ? max_ns(end_ns, last.work.end_ns) : last.work.end_ns;
    return (struct moment){{member_thread(member, last.work.tid), end_ns}, "the last device work"};
}

/* The order is t_chosen_start's. */
static bool is_better(struct result result, struct result best) {
    if (!best.moment.at.thread || result.has_loop != best.has_loop ||
        result.is_rank != best.is_rank)
        return !best.moment.at.thread ||
               (result.has_loop != best.has_loop ? result.has_loop : result.is_rank);
    return result.is_rank || !result.has_loop ? result.moment.at.ns > best.moment.at.ns
                                              : result.moment.at.ns < best.moment.at.ns;
}

/* Those with a loop come first, then those that gave the device work, and then the rest. */
enum standing { HAS_LOOP, HAS_WORK, HAS_NEITHER, STANDING_END };

/* It has no moment unless the member has this standing. */
static struct result result_of(struct db *db, struct member *member, enum standing standing) {
    if (member->process == UNKNOWN || !member->thread_count)
        return (struct result){0};
    struct start_process_row row = sql_start_process(db, member->process);
    bool has_loop = time_is_plausible(row.first_result_ns);
    if (standing != (has_loop ? HAS_LOOP : row.works == 1 ? HAS_WORK : HAS_NEITHER))
        return (struct result){0};
    return (struct result){
        has_loop ? (struct moment){{member->threads, row.first_result_ns}, "the first pass"}
                 : find_last_work(db, member),
        has_loop, row.is_rank == 1};
}

struct result ends_find_result(struct scene *scene) {
    struct result best = {0};
    for (int standing = 0; standing < STANDING_END && !best.moment.at.thread; standing++) {
        for (size_t i = 0; i < scene->member_count; i++) {
            struct result result = result_of(scene->catalog.db, &scene->members[i], standing);
            if (result.moment.at.thread && result.moment.at.ns > scene->seen.start_ns &&
                is_better(result, best))
                best = result;
        }
    }
    struct point *at = &best.moment.at;
    if (best.has_loop)
        at->thread = ends_find_caller(scene, at->thread->member, at->ns);
    return best;
}

static bool has_python_peer(const struct scene *scene, const struct member *member, int64_t ns) {
    for (const struct member *other = scene->members; other < scene->members + scene->member_count;
         other++)
        if (other->pid != member->pid && other->python_minor > 0 && other->life.start_ns <= ns &&
            ns <= other->life.end_ns)
            return true;
    return false;
}

/* A brief client is seldom seen. So that tells nothing where Python's processes may be passing
 * descriptors to one another, as each does that from a second thread, over a local socket. */
static bool has_outside_client(const struct scene *scene, const struct thread *thread,
                               enum end_kind listener) {
    const struct member *member = thread->member;
    bool may_share =
        listener == END_LOCAL_LISTENER && member->python_minor > 0 && thread->tid != member->pid;
    for (const struct held_end *end = scene->held; end < scene->held + scene->held_count; end++)
        if (end->member == member && end->kind == END_ACCEPTED &&
            !scene_first_holder(scene, end->far_end) &&
            !(may_share && has_python_peer(scene, member, end->found_ns)))
            return true;
    return false;
}

/* Libraries listen too, for a job's other ranks or a pool's workers, but from threads that run no
 * Python, or on local sockets. Returns the far end on which it waits for requests, or 0. */
static int64_t find_served_end(const struct scene *scene, const struct thread *thread,
                               const struct look *look, bool of_input) {
    FOR_EACH_AWAITED(end, scene, look->state == LOOK_CHANNEL ? look->awaited : UNKNOWN) {
        bool is_script = thread->member->python_minor > 0 && look->stack != UNKNOWN;
        if (of_input
                ? end->kind == END_INPUT && span_ns(look->span) > REAL_WAIT_NS &&
                      thread->member->process != UNKNOWN && !scene_first_holder(scene, end->far_end)
                : (end->kind == END_LISTENER && is_script) ||
                      (end_listens(end->kind) && has_outside_client(scene, thread, end->kind)))
            return end->far_end;
    }
    return 0;
}

static bool is_ready(const struct scene *scene, int64_t far_end, int64_t ns,
                     int64_t busy_until_ns) {
    return ns >= busy_until_ns || scene_first_holder(scene, far_end);
}

/* A server that listens on several opens the one for requests last. A socket that nobody turned to
 * before `busy_until_ns`, such as one for metrics, doesn't show that the program was ready. */
static struct moment find_serving(const struct scene *scene, int64_t busy_until_ns, bool of_input) {
    struct keymap firsts = KEYMAP_OF(struct point);
    struct moment ready = {.found_from = of_input ? "a wait for input" : "a listening socket"};
    for (int sweep = 0; sweep < 2; sweep++) {
        for (struct thread *thread = scene->threads; thread < scene->threads + scene->thread_count;
             thread++) {
            for (const struct look *look = thread->looks; look < thread->looks + thread->count;
                 look++) {
                int64_t end = find_served_end(scene, thread, look, of_input);
                struct point *first = end ? keymap_get(&firsts, &end, sizeof end, NULL) : NULL;
                if (first && (!first->thread || look->span.start_ns < first->ns))
                    *first = (struct point){thread, look->span.start_ns};
                if (first && sweep && is_ready(scene, end, first->ns, busy_until_ns) &&
                    (!ready.at.thread || first->ns > ready.at.ns))
                    ready.at = *first;
            }
        }
    }
    keymap_clear(&firsts, NULL);
    return ready;
}

struct moment ends_find_ready(struct scene *scene, const struct part *parts, size_t count) {
    int64_t busy_until_ns = count ? parts[count - 1].span.end_ns : INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].cause != CAUSE_IDLE)
            continue;
        if (span_ns(parts[i].span) > REAL_WAIT_NS)
            return (struct moment){
                {parts[i].thread, parts[i].span.start_ns}, "the first idle time", true};
        busy_until_ns = min_ns(busy_until_ns, parts[i].span.start_ns - REAL_WAIT_NS);
    }
    struct moment ready = find_serving(scene, busy_until_ns, false);
    return ready.at.thread ? ready : find_serving(scene, busy_until_ns, true);
}

struct moment ends_find_range(struct scene *scene, const char *name) {
    struct db *db = scene->catalog.db;
    struct result best = {0};
    for (size_t i = 0; i < scene->member_count; i++) {
        struct member *member = &scene->members[i];
        struct start_range_row range = sql_start_range(db, member->process, name);
        if (!time_is_plausible(range.end_ns) || !member->thread_count)
            continue;
        struct result result = {{{member_thread(member, range.tid), range.end_ns}, "an NVTX range"},
                                true,
                                sql_start_process(db, member->process).is_rank == 1};
        best = is_better(result, best) ? result : best;
    }
    return best.moment;
}
