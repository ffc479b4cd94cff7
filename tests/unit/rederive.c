/* usage: rederive TRACE. Works a recorded trace's costs, passes and findings out again, in place.
 */
#include "collector/analysis/causes.h"
#include "collector/base/trace.h"

#include <stdio.h>

int main(int count, char **arguments) {
    struct db db;
    if (count != 2)
        return 2;
    trace_open_to_write(&db, arguments[1]);
    db_script(&db, "BEGIN");
    causes_derive(&db, 1, db_value(&db, "SELECT gpu_timing = 'full' FROM processes", NULL) == 1);
    db_script(&db, "COMMIT");
    fputs(db.error, stderr);
    db_close(&db);
    return !db_ok(&db);
}
