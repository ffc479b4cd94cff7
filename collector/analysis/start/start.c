#include "collector/analysis/start/start.h"

#include "collector/analysis/cold_start.h"
#include "collector/analysis/start/between.h"
#include "collector/analysis/start/ends.h"
#include "collector/analysis/start/fixes.h"
#include "collector/analysis/start/marks.h"
#include "collector/analysis/start/sentences.h"
#include "collector/base/debug.h"
#include "collector/base/memory.h"
#include "collector/store/start.sql.h"

struct account {
    struct part *parts;
    size_t count;
};

/* The path leads back from `from`, and is cut off at `end_ns`. */
static struct account take_account(struct scene *scene, struct point from, int64_t end_ns) {
    for (size_t i = 0; i < scene->member_count; i++) { /* they may have been read less far */
        marks_free(scene->members[i].marks);
        scene->members[i].marks = NULL;
    }
    size_t leg_count;
    struct leg *legs = walk_back(scene, from, scene->seen.start_ns, &leg_count);
    struct account account;
    account.parts = parts_of_path(scene, legs, leg_count, end_ns, &account.count);
    free(legs);
    return account;
}

/* A time before the first result cuts that path short, as nothing else says who was awaited. */
static struct point find_end(struct scene *scene, struct until until, struct point result,
                             struct point ready) {
    if (until.kind == UNTIL_FIRST_RESULT || until.kind == UNTIL_READY)
        return until.kind == UNTIL_READY ? ready : result;
    if (until.kind == UNTIL_RANGE)
        return ends_find_range(scene, until.range).at;
    if (until.ns > span_ns(scene->seen) && until.ns > result.ns - scene->seen.start_ns)
        return (struct point){0};
    int64_t ns = scene->seen.start_ns + until.ns;
    return (struct point){
        ns <= result.ns ? result.thread : ends_find_caller(scene, result.thread->member, ns), ns};
}

static void store_milestones(struct scene *scene, int64_t start, struct moment result,
                             struct moment ready) {
    struct db *db = scene->catalog.db;
    const struct member *root = scene->members;
    const struct member *member = result.at.thread->member;
    sql_start_add_milestone(db, start, root->id, "exec", scene->seen.start_ns,
                            scene->is_of_command ? "accspy record" : "the process's start");
    struct start_process_row row = sql_start_process(db, member->process);
    if (row.first_call_ns != UNKNOWN)
        sql_start_add_milestone(db, start, member->id, "first_call", row.first_call_ns, "the call");
    if (ready.at.thread)
        sql_start_add_milestone(db, start, ready.at.thread->member->id, "ready", ready.at.ns,
                                ready.found_from);
    sql_start_add_milestone(db, start, member->id, "first_result", result.at.ns, result.found_from);
    if (row.steady_ns != UNKNOWN)
        sql_start_add_milestone(db, start, member->id, "steady", row.steady_ns,
                                "the first steady pass");
}

static void store_parts(struct scene *scene, int64_t start, struct account account) {
    for (size_t i = 0; i < account.count; i++) {
        const struct part *part = &account.parts[i];
        char *evidence = sentences_of_part(scene, part);
        bool moves_data = part->cause == CAUSE_FILE_READ || part->cause == CAUSE_UPLOAD;
        sql_start_add_part(scene->catalog.db, start, part->thread->member->id, part->thread->tid,
                           part->span.start_ns, span_ns(part->span), causes[part->cause].name,
                           part->subject, part->package, part->is_inferred, evidence,
                           sentences_stack_of(scene, part), moves_data ? part->bytes : UNKNOWN,
                           part->cause == CAUSE_FILE_READ ? part->disk_bytes : UNKNOWN);
        free(evidence);
    }
}

/* A process can't tell by itself that a wait within its first pass was for a request. */
static void take_idle_off_costs(struct scene *scene, struct spans *idle) {
    struct db *db = scene->catalog.db;
    for (size_t i = 0; idle->count && i < scene->member_count; i++) {
        int64_t process = scene->members[i].process;
        int64_t ns = 0;
        FOR_EACH_ROW(cost, sql_start_host_costs(db, process))
            ns += spans_within(idle, cost.start_ns, cost.end_ns) / 2;
        if (ns == 0)
            continue;
        debug_log("start", "process %lld was idle within a cost", (long long)process);
        struct cold_start *cold_start = cold_start_open(db, process, NULL);
        cold_start_derive(cold_start, idle);
        cold_start_close(cold_start);
    }
}

static void derive(struct scene *scene, struct until until) {
    static const char *const names[] = {[UNTIL_FIRST_RESULT] = "first_result",
                                        [UNTIL_READY] = "ready",
                                        [UNTIL_RANGE] = "range",
                                        [UNTIL_TIME] = "time"};
    struct result result = ends_find_result(scene);
    struct point first = result.moment.at;
    if (!first.thread)
        return;
    struct account account = take_account(scene, first, first.ns);
    struct moment ready = ends_find_ready(scene, account.parts, account.count);
    struct point end = find_end(scene, until, first, ready.at);
    if (until.kind != UNTIL_FIRST_RESULT && end.thread) {
        bool is_on_path = end.ns <= first.ns && until.kind != UNTIL_RANGE &&
                          (until.kind == UNTIL_TIME || ready.is_on_path);
        free(account.parts);
        account = take_account(scene, is_on_path ? first : end, end.ns);
    }
    if (end.thread && end.ns > scene->seen.start_ns) {
        struct spans idle = {0};
        for (size_t i = 0; i < account.count; i++)
            if (account.parts[i].cause == CAUSE_IDLE)
                spans_add(&idle, account.parts[i].span.start_ns, account.parts[i].span.end_ns);
        int64_t whole_ns = end.ns - scene->seen.start_ns;
        int64_t idle_ns = spans_within(&idle, scene->seen.start_ns, end.ns);
        int64_t start = sql_start_add(scene->catalog.db, first.thread->member->process,
                                      scene->watch, scene->seen.start_ns, whole_ns, idle_ns,
                                      names[until.kind], result.has_loop, result.is_rank);
        store_milestones(scene, start, result.moment, ready);
        store_parts(scene, start, account);
        take_idle_off_costs(scene, &idle);
        fixes_store(scene, start, whole_ns - idle_ns, account.parts, account.count);
        spans_free(&idle);
    }
    free(account.parts);
    if (result.has_loop)
        between_judge(scene, first.thread->member);
}

void start_derive(struct db *db, struct until until) {
    sql_start_forget(db);
    FOR_EACH_ROW(watch, sql_start_watches(db)) {
        struct scene scene = {catalog_open(db, watch.process),
                              watch.id,
                              {watch.start_ns, watch.until_ns},
                              watch.is_of_command == 1};
        scene_load(&scene);
        debug_log("start", "watch %lld has %zu processes, %zu threads and %zu looks",
                  (long long)watch.id, scene.member_count, scene.thread_count, scene.look_count);
        derive(&scene, until);
        for (size_t i = 0; i < scene.member_count; i++)
            marks_free(scene.members[i].marks);
        scene_free(&scene);
        catalog_close(&scene.catalog);
    }
}
