#include "collector/cli/sides.h"

#include "collector/analysis/compare/compare.h"
#include "collector/base/memory.h"
#include "collector/base/progress.h"
#include "collector/cli/cli.h"
#include "collector/cli/gate.h"
#include "collector/cli/until.h"

static void refuse_faults(struct db *db, enum side side, const struct inputs *inputs,
                          const struct sides *sides) {
    struct gate gate = {.allows_incomplete = sides->allows_incomplete};
    gate_inspect(&gate, inputs);
    if (sides->gates_start && inputs->count)
        gate_require_device_work(&gate);
    for (size_t i = 0; i < gate.fault_count; i++) {
        char *sentence = concat(gate.faults[i], ".", NULL);
        compare_refuse(db, side, sentence);
        free(sentence);
    }
    gate_free(&gate);
}

static bool add_run(struct comparison *comparison, enum side side, const char *path,
                    const char *until) {
    struct db trace;
    bool opened = until_open_one(path, &trace, until);
    if (opened)
        compare_add_run(comparison, side, path, &trace);
    db_close(&trace);
    return opened;
}

bool sides_compare(struct db *db, struct sides sides) {
    struct comparison *comparison = compare_open(db);
    bool found = true;
    for (int side = BEFORE; found && side <= AFTER; side++) {
        struct inputs inputs = {0};
        found = inputs_add(&inputs, sides.paths[side]);
        inputs_drop_repeats(&inputs);
        if (sides.fail_above >= 0 || sides.gates_start)
            refuse_faults(db, side, &inputs, &sides);
        for (size_t i = 0; found && i < inputs.count; i++) {
            progress_step("reading trace", i, inputs.count);
            found = add_run(comparison, side, inputs.paths[i], sides.until);
        }
        progress_clear();
        inputs_free(&inputs);
    }
    for (size_t i = 0; found && i < sides.mapping_count; i++)
        compare_map(comparison, sides.mappings[i]);
    if (found)
        compare_judge(
            comparison,
            (struct thresholds){sides.fail_above, sides.gates_start ? sides.fail_start_above : -1});
    compare_close(comparison);
    if (!db_ok(db))
        cli_say("%s", db->error);
    return found && db_ok(db);
}
