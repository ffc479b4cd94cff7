#include "collector/present/text/comparison.h"

#include "collector/base/memory.h"
#include "collector/present/labels.h"
#include "collector/present/text.h"
#include "collector/present/text/comparison.sql.h"
#include "collector/present/text/grid.h"

#include <math.h>

enum { INDENT = 2, NAME_COLUMNS = 32, PART_COLUMNS = 40, LONG_NAME_COLUMNS = TEXT_COLUMNS - 8 };

const struct section comparison_sections[] = {
    {"kernels", sql_comparison_kernels},
    {"causes", sql_comparison_causes},
    {"passes", sql_comparison_passes},
    {"work", sql_comparison_work},
    {"unpaired", sql_comparison_unpaired},
    {"warnings", sql_comparison_warnings},
    {"runs", sql_comparison_runs},
    {"verdict", sql_comparison_verdict},
    {"starts", sql_comparison_starts},
    {"startup", sql_comparison_startup},
    {0},
};

static struct figure figure_ratio(double ratio) {
    struct figure figure = {"-"};
    if (ratio > 0)
        snprintf(figure.text, sizeof figure.text,
                 ratio >= 1e6    ? "%.3g"
                 : ratio >= 99.5 ? "%.0f"
                 : ratio >= 0.1  ? "%.2f"
                                 : "%.2g",
                 ratio);
    return figure;
}

static char *label_interval(double low, double high) {
    if (isnan(low))
        return concat(isnan(high) ? "" : "under ", figure_ratio(high).text, NULL);
    return isnan(high) ? concat("over ", figure_ratio(low).text, NULL)
                       : concat(figure_ratio(low).text, " to ", figure_ratio(high).text, NULL);
}

/* What is not a kernel has no name after. */
static char *label_pair(const char *name, const char *after) {
    if (!after)
        return xstrdup(name);
    if (strcmp(after, name) == 0)
        return label_kernel(after, LONG_NAME_COLUMNS);
    char *first = label_kernel(name, LONG_NAME_COLUMNS / 2);
    char *second = label_kernel(after, LONG_NAME_COLUMNS / 2);
    text_append(&first, " -> %s", second);
    free(second);
    return first;
}

static void add_row(struct grid *grid, const struct comparison_rows_row *row) {
    char *name = label_pair(row->name, row->after_name);
    bool fits = text_width(name) <= NAME_COLUMNS;
    if (!fits)
        grid_add_note(grid, "%s", name);
    char *interval = label_interval(row->ratio_low, row->ratio_high);
    char *verdict = concat(row->verdict, row->failed == 1 ? ": FAIL" : "", NULL);
    GRID_ADD(grid, fits ? name : "", figure_time(row->before_ns).text,
             figure_time(row->after_ns).text, figure_ratio(row->ratio).text, interval, verdict);
    if (row->differences)
        grid_add_paragraph(grid, 4, row->differences);
    free(verdict);
    free(interval);
    free(name);
}

/* The rows that failed come first, and none is left out. */
static void write_table(struct db *db, const char *part, const char *title, size_t limit,
                        FILE *out) {
    struct grid grid;
    grid_init(&grid, INDENT, "lrrrll");
    GRID_ADD(&grid, "", "before", "after", "ratio", "95% interval", "verdict");
    struct comparison_count_kernels_row kernels = sql_comparison_count_kernels(db, part);
    if (kernels.found && (size_t)kernels.failed > limit)
        limit = (size_t)kernels.failed;
    size_t count = 0;
    FOR_EACH_ROW(row, sql_comparison_rows(db, part, limit == SIZE_MAX ? -1 : (int64_t)limit)) {
        add_row(&grid, &row);
        count++;
    }
    if (count) {
        fprintf(out, "\n%s\n", title);
        grid_print(&grid, out, false);
    }
    text_count_rest(out, kernels.count > 0 ? (size_t)kernels.count : count, limit);
    grid_free(&grid);
}

/* A subject may be a path, whose end says most. */
static void write_starts(struct db *db, bool shows_all, FILE *out) {
    struct grid grid;
    grid_init(&grid, INDENT, "lrrrll");
    GRID_ADD(&grid, "", "before", "after", "ratio", "95% interval", "verdict");
    FOR_EACH_ROW(row, sql_comparison_start_rows(db, shows_all)) {
        int indent = (int)row.depth * INDENT;
        char *label = text_fit_tail(row.name, PART_COLUMNS - (size_t)indent);
        char *name = string_format("%*s%s", indent, "", label);
        char *interval = label_interval(row.ratio_low, row.ratio_high);
        char *verdict = concat(row.verdict, row.failed == 1 ? ": FAIL" : "", NULL);
        GRID_ADD(&grid, name, figure_paid(row.before_ns).text, figure_paid(row.after_ns).text,
                 figure_ratio(row.ratio).text, interval, verdict);
        free(verdict);
        free(interval);
        free(name);
        free(label);
    }
    if (grid.row_count > 1) {
        fputs(shows_all ? "\nThe start\n" : "\nThe start, and what changed most in it\n", out);
        grid_print(&grid, out, false);
    }
    grid_free(&grid);
}

/* A command to copy is not wrapped. */
static void write_verdict(struct db *db, size_t limit, FILE *out) {
    size_t count = 0;
    FOR_EACH_ROW(row, sql_comparison_sentences(db)) {
        char *sentence = text_printable(row.sentence);
        if (count < limit && row.has_command)
            fprintf(out, "         %s\n", sentence);
        else if (count < limit)
            text_wrap(out, count ? "         " : "Verdict: ", row.sentence);
        free(sentence);
        count++;
    }
    text_count_rest(out, count, limit);
}

static void write_heading(struct db *db, FILE *out) {
    for (int is_after = 0; is_after <= 1; is_after++) {
        const char *paths = sql_comparison_paths(db, is_after ? "after" : "before");
        text_wrap(out, is_after ? "After:   " : "Before:  ", paths ? paths : "unknown");
    }
    FOR_EACH_ROW(row, sql_comparison_each_warning(db))
        text_wrap(out, "Warning: ", row.warning);
    const char *tally = sql_comparison_tally(db);
    text_wrap(out, "Kernels: ", tally ? tally : "no kernel has a pair");
}

static void write_unpaired(struct db *db, const char *side, size_t limit, FILE *out) {
    size_t count = 0;
    FOR_EACH_ROW(row, sql_comparison_only(db, side)) {
        if (count == 0)
            fprintf(out, "\nOnly %s (--map BEFORE=AFTER pairs two kernels)\n", side);
        char *name = label_kernel(row.kernel, LONG_NAME_COLUMNS);
        if (count++ < limit)
            fprintf(out, "  %s\n", name);
        free(name);
    }
    text_count_rest(out, count, limit);
}

void comparison_write_text(struct db *db, size_t limit, FILE *out) {
    write_verdict(db, limit, out);
    write_heading(db, out);
    write_starts(db, limit == SIZE_MAX, out);
    write_table(db, "gpu", "Warm, on the device", limit, out);
    write_table(db, "host", "Warm, in the launch call", limit, out);
    write_table(db, "cold", "Paid once, by kernel", limit, out);
    write_table(db, "causes", "Paid once, by cause", SIZE_MAX, out);
    write_table(db, "passes", "Passes of the main loop", SIZE_MAX, out);
    write_table(db, "work", "All warm kernels and copies", SIZE_MAX, out);
    write_unpaired(db, "before", limit, out);
    write_unpaired(db, "after", limit, out);
}
