/* The reasons for a gate's status. The rules are in gate.sql and starts.sql. */
#include "collector/analysis/compare/gate.sql.h"
#include "collector/analysis/compare/kernels.h"
#include "collector/analysis/compare/starts.sql.h"
#include "collector/base/memory.h"

#include <math.h>

static double tidy(double share) {
    return round(fmin(fmax(share, 0), 1e9) * 1e9) / 1e9;
}

void compare_find_reasons(const struct comparison *comparison, struct thresholds thresholds) {
    struct db *db = comparison->db;
    sql_compare_set_gate(db, thresholds.warm >= 0, tidy(thresholds.warm), thresholds.start >= 0,
                         tidy(thresholds.start));
    sql_compare_apply_rules(db);
    sql_compare_apply_start_rules(db);
    struct compare_likely_rename_row pair = sql_compare_likely_rename(db);
    char *mapping = pair.found ? compare_mapping(comparison, pair.kernel, pair.after_kernel) : NULL;
    sql_compare_suggest_mapping(db, mapping);
    free(mapping);
}

void compare_refuse(struct db *db, enum side side, const char *why) {
    sql_compare_add_refusal(db, side == BEFORE ? "before" : "after", why);
}

int compare_status(struct db *db) {
    int64_t status = sql_compare_status(db);
    return status == UNKNOWN ? 0 : (int)status;
}
