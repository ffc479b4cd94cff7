#include "collector/store/plan.h"

#include "collector/base/progress.h"
#include "collector/store/plan.sql.h"
#include "collector/store/trace.h"

static void read_processes(struct db *into, const char *path, int64_t input) {
    struct db source;
    trace_open_as_it_is(&source, path);
    trace_require_process(&source);
    FOR_EACH_ROW(p, sql_plan_processes(&source))
        sql_plan_add(into, input, p.id, p.pid, p.started_unix_ns, p.start_ns, p.finished,
                     p.duration_ns, p.monotonic_ns, p.sync_error_ns, p.host, p.boot_id);
    if (!db_ok(&source))
        db_fail(into, "%s: %s", path, source.error);
    db_close(&source);
}

void plan_make(struct db *into, char *const *paths, size_t count) {
    sql_plan_create(into);
    for (size_t i = 0; i < count && db_ok(into); i++) {
        progress_step("reading trace", i, count);
        read_processes(into, paths[i], (int64_t)i);
    }
    sql_plan_settle(into);
}

int64_t plan_count_repeats(struct db *into) {
    return sql_plan_repeat_count(into);
}
