#include "collector/store/unread.h"

#include "collector/store/trace.h"
#include "collector/store/unread.sql.h"

void unread_fetch_stack(struct db *db, int64_t stack) {
    if (stack == UNKNOWN || sql_unread_may_exist(db) != 1)
        return;
    struct unread_find_row input = sql_unread_find(db, stack);
    if (!input.found)
        return;
    struct db source;
    trace_open(&source, input.path);
    sql_unread_add_stack(db, stack);
    sql_unread_add_roles(db, stack, sql_unread_roles(&source, stack - input.stack_shift));
    FOR_EACH_ROW(frame, sql_unread_frames(&source, stack - input.stack_shift)) {
        int64_t location = (int64_t)((uint64_t)frame.location + (uint64_t)input.location_shift);
        sql_unread_add_frame(db, stack, frame.depth, location);
        sql_unread_add_location(db, location, frame.function, frame.file, frame.line, frame.object,
                                frame.address);
    }
    if (!db_ok(&source))
        db_fail(db, "%s: %s", input.path, source.error);
    db_close(&source);
}
