#include "collector/cli/gate.h"

#include "collector/base/memory.h"
#include "collector/base/progress.h"
#include "collector/cli/cli.h"
#include "collector/cli/gate.sql.h"
#include "collector/present/labels.h"
#include "collector/present/text.h"
#include "collector/store/presented.h"
#include "collector/store/trace.h"

enum { FAULTS_SAID = 8 };

static void add_fault(struct gate *gate, char *fault) {
    *ARRAY_APPEND(gate->faults, gate->fault_count) = fault;
}

static void add_gap(struct gate *gate, char *gap) {
    if (!gate->allows_incomplete) {
        add_fault(gate, reconcat(gap, gap, " (--allow-incomplete judges what there is)", NULL));
        return;
    }
    progress_clear();
    cli_say("%s; judging what there is", gap);
    free(gap);
}

static void inspect_endings(struct gate *gate, struct db *db, const char *path) {
    FOR_EACH_ROW(row, sql_gate_bad_endings(db)) {
        char *command = text_fit(row.command ? row.command : "unknown", 60);
        add_gap(gate, string_format("%s: process %lld (%s) %s%s", path, (long long)row.pid, command,
                                    row.ending ? "ended with " : "did not exit normally",
                                    row.ending ? row.ending : ""));
        free(command);
    }
    FOR_EACH_ROW(row, sql_gate_bad_commands(db))
        add_gap(gate, string_format("%s: the command ended with %s", path, row.ending));
}

static void inspect_failures(struct gate *gate, struct db *db, const char *path) {
    FOR_EACH_ROW(row, sql_gate_failed_work(db)) {
        char *failure =
            label_failure(row.kernel, row.call, row.result, row.count, !row.is_complete);
        add_gap(gate, reconcat(failure, path, ": ", failure, NULL));
    }
}

static void inspect_trace(struct gate *gate, const char *path) {
    struct db db;
    trace_open(&db, path);
    trace_require_process(&db);
    if (sql_gate_is_damaged(&db) == 1)
        db_fail(&db, "the file is damaged or cut short");
    presented_define(&db);
    if (sql_gate_is_finished(&db) == 0 || (!db_ok(&db) && inputs_has_spool(path))) {
        char *word = text_quote(path);
        add_fault(gate, string_format("%s is unfinished; once its program has ended, run: accspy "
                                      "recover %s",
                                      path, word));
        free(word);
    } else {
        inspect_endings(gate, &db, path);
        if (gate->minds_failed_work)
            inspect_failures(gate, &db, path);
        struct gate_coverage_row coverage = sql_gate_coverage(&db);
        if (coverage.lost_records == 1)
            add_gap(gate, string_format("%s lost records", path));
        if (coverage.lacks_process == 1)
            add_gap(gate, string_format("%s lacks a process that outlived the command", path));
        gate->saw_device_work |= coverage.has_device_work == 1;
        if (!db_ok(&db))
            add_fault(gate, string_format("%s: %s", path, db.error));
    }
    db_close(&db);
}

void gate_inspect(struct gate *gate, const struct inputs *inputs) {
    if (inputs->passed_over)
        add_fault(gate,
                  string_format("%zu of the traces can't be read; mend or remove %s",
                                inputs->passed_over, inputs->passed_over == 1 ? "it" : "them"));
    if (inputs->unfinished_runs)
        add_gap(gate,
                xstrdup("the folder has the parts of a run that accspy record did not gather"));
    for (size_t i = 0; i < inputs->count; i++) {
        progress_step("checking trace", i, inputs->count);
        inspect_trace(gate, inputs->paths[i]);
    }
    progress_clear();
}

void gate_require_device_work(struct gate *gate) {
    if (!gate->saw_device_work && gate->fault_count == 0)
        add_gap(gate,
                xstrdup("no kernel or copy ran, so the program may have fallen back to the CPU"));
}

bool gate_is_clear(const struct gate *gate) {
    for (size_t i = 0; i < gate->fault_count && i < FAULTS_SAID; i++)
        cli_say("can't judge: %s", gate->faults[i]);
    if (gate->fault_count > FAULTS_SAID)
        cli_say("and %zu more such reasons", gate->fault_count - FAULTS_SAID);
    return gate->fault_count == 0;
}

void gate_free(struct gate *gate) {
    for (size_t i = 0; i < gate->fault_count; i++)
        free(gate->faults[i]);
    free(gate->faults);
}
