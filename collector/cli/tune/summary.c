#include "collector/cli/tune/summary.h"

#include "collector/base/memory.h"
#include "collector/cli/plan/apply.h"
#include "collector/cli/plan/file.h"
#include "collector/cli/tune/summary.sql.h"
#include "collector/present/text.h"
#include "collector/present/text/grid.h"

enum { INDENT = 2 };

static void write_csv(const struct plan *plan, FILE *out) {
    struct db db;
    db_open(&db, ":memory:", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    sql_summary_make_table(&db);
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++)
        sql_summary_add_fix(&db, fix->name, !fix->dropped_for, fix->saved_ns, fix_measure(fix),
                            fix->does, fix->dropped_for);
    table_write(sql_summary_table(&db), FORMAT_CSV, out);
    db_close(&db);
}

static bool gains_when_warm(const struct plan *plan) {
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++)
        if (!fix->dropped_for && fix->kind != FIX_READ_AHEAD)
            return true;
    return false;
}

static char *describe_start(const struct plan *plan) {
    struct figure before = figure_time(plan->before.start_ns);
    struct figure after = figure_time(plan->after.start_ns);
    if (!plan_kept_fixes(plan))
        return concat(plan->runs ? before.text : "", plan->runs ? ". " : "",
                      "Nothing helps, so the plan is empty.", NULL);
    if (!plan->runs)
        return xstrdup("Not measured. The plan has every fix that might help.");
    if (!gains_when_warm(plan))
        return concat(before.text, ". The plan helps only when the page cache is cold.", NULL);
    if (plan->gain_shows_only_in_part)
        return concat(before.text, " in a new container, and ", after.text,
                      " with the plan. That is within the noise, but the parts that the plan "
                      "changes are surely shorter.",
                      NULL);
    return string_format("%s in a new container, and %s with the plan: %.2f times as fast.",
                         before.text, after.text,
                         (double)plan->before.start_ns / (double)plan->after.start_ns);
}

static void write_heading(const struct plan *plan, FILE *out) {
    char *command = text_fit(plan->command, TEXT_COLUMNS - 9);
    char *start = describe_start(plan);
    fprintf(out, "Program: %s\n", command);
    text_wrap(out, "Start:   ", start);
    if (plan->before.steady_ns != UNKNOWN && plan->after.steady_ns != UNKNOWN)
        fprintf(out, "Steady:  A pass takes %s without the plan, and %s with it.\n",
                figure_time(plan->before.steady_ns).text, figure_time(plan->after.steady_ns).text);
    if (plan->runs) {
        char *how = string_format("Medians of %d each, in turns%s%s.", plan->runs,
                                  plan->device ? ", on " : "", plan->device ? plan->device : "");
        text_wrap(out, "Runs:    ", how);
        free(how);
    }
    free(start);
    free(command);
}

static struct figure figure_saving(int64_t ns) {
    struct figure figure = figure_time(ns);
    if (ns != UNKNOWN && ns < 0)
        snprintf(figure.text, sizeof figure.text, "-%s", figure_time(-ns).text);
    return figure;
}

static void write_fixes(const struct plan *plan, bool kept, FILE *out) {
    struct grid grid;
    grid_init(&grid, INDENT, "lrl");
    GRID_ADD(&grid, "fix", "saved", kept ? "what it does" : "why");
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        if (kept != !fix->dropped_for)
            continue;
        GRID_ADD(&grid, fix->name, figure_saving(fix->saved_ns).text,
                 kept ? fix->does : fix->dropped_for);
        bool is_partial = fix->measured_on != PORTION_ALL;
        if (fix_measure(fix) && (is_partial || fix->kind == FIX_READ_AHEAD)) {
            char *note = concat("(measured on ", fix_measure(fix),
                                is_partial ? ", as the rest varies by more)" : ")", NULL);
            GRID_ADD(&grid, "", "", note);
            free(note);
        }
    }
    if (grid.row_count > 1) {
        fputs(kept ? "\nKept\n" : "\nDropped\n", out);
        grid_print(&grid, out, false);
    }
    grid_free(&grid);
}

static void write_use(const struct plan *plan, const char *shown, FILE *out) {
    char *word = text_quote(shown);
    char *printable = text_printable(word);
    fprintf(out, "\nUse it with: accspy run %s -- COMMAND\n", printable);
    char *lacking = xstrdup("");
    bool has_variables = false;
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        bool needs_accspy = fix->kind == FIX_EARLY || fix->kind == FIX_READ_AHEAD;
        if (!fix->dropped_for && needs_accspy)
            text_append(&lacking, "%s%s", *lacking ? " and " : ", for all but ", fix->name);
        has_variables |= !fix->dropped_for && !needs_accspy;
    }
    if (has_variables) {
        fprintf(out, "Or with no accspy%s:\n", lacking);
        plan_write_variables(plan, plan_kept_fixes(plan), "  ", out);
    }
    free(lacking);
    free(printable);
    free(word);
}

void summary_write(const struct plan *plan, const char *shown, enum format format, FILE *out) {
    if (format == FORMAT_CSV) {
        write_csv(plan, out);
    } else if (format == FORMAT_JSON) {
        char *text = plan_file_spell(plan);
        fputs(text, out);
        free(text);
    } else {
        write_heading(plan, out);
        write_fixes(plan, true, out);
        write_fixes(plan, false, out);
        if (plan_kept_fixes(plan))
            write_use(plan, shown, out);
    }
}
