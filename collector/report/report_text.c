/* The report for people to read: the answer first. */
#include "collector/base/memory.h"
#include "collector/report/grid.h"
#include "collector/report/labels.h"
#include "collector/report/report.h"
#include "collector/report/text.h"

enum { INDENT = 2, WHERE_COLUMNS = 62 };

/* "transpose, from main (app.cu:12)", for the largest cost with this cause. */
static char *describe_largest(const struct report *report, const char *cause) {
    sqlite3_stmt *row = db_query(
        report->db,
        "SELECT c.kernel, m.object, c.stack FROM cold_costs AS c"
        " LEFT JOIN t_module AS m ON m.id = c.module WHERE cause = :cause"
        " GROUP BY c.process, c.kernel, c.module, c.stack ORDER BY sum(duration_ns) DESC LIMIT 1",
        NULL, TEXTS(cause));
    if (!db_next(report->db, row))
        return xstrdup("");
    const char *kernel = db_text(row, 0);
    const char *object = db_text(row, 1);
    bool has_subject = kernel || object;
    const char *joint = has_subject ? ", from " : "from ";
    size_t room = WHERE_COLUMNS - strlen(joint);
    char *site = label_site(report->db, db_int(row, 2), has_subject ? room / 2 : room);
    room -= site ? text_width(site) : 0;
    char *subject = kernel   ? label_kernel(kernel, room)
                    : object ? text_fit(lbasename(object), room)
                             : xstrdup("");
    if (site)
        subject = reconcat(subject, subject, joint, site, NULL);
    free(site);
    sqlite3_reset(row);
    return subject;
}

static struct figure figure_share(int64_t part, int64_t whole) {
    struct figure figure = {"<1%"};
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (percent >= 0.5)
        snprintf(figure.text, sizeof figure.text, "%.0f%%", percent);
    return figure;
}

static void write_causes(const struct report *report) {
    int64_t total_ns = db_value(report->db, total_cold_sql, NULL);
    if (total_ns <= 0) {
        fputs("\nPaid once: nothing was recorded\n", report->out);
        return;
    }
    bool several = db_value(report->db, "SELECT count(*) FROM processes", NULL) > 1;
    fprintf(report->out, "\nPaid once: %s%s\n", figure_time(total_ns).text,
            several ? ", summed over the processes" : "");

    struct grid grid;
    grid_init(&grid, INDENT, "lrrl");
    grid_add(&grid, TEXTS("cause", "time", "share", "largest part"));
    double sum_ns = 0;
    sqlite3_stmt *row = db_query(report->db, sections[SECTION_CAUSES].sql, NULL, NULL);
    while (db_next(report->db, row)) {
        char *largest = describe_largest(report, db_text(row, 0));
        grid_add(&grid, TEXTS(db_text(row, 0), figure_time(db_int(row, 1)).text,
                              figure_share(db_int(row, 1), total_ns).text, largest));
        sum_ns += (double)db_int(row, 1);
        free(largest);
    }
    if (sum_ns > (double)total_ns * 1.01)
        grid_add_note(&grid,
                      "Threads paid some of these at the same time, which the total counts once.");
    grid_print(&grid, report->out, true);
    grid_free(&grid);
}

static void write_copies(const struct report *report) {
    struct grid grid;
    grid_init(&grid, INDENT, "llrrrrr");
    grid_add(&grid, TEXTS("direction", "host memory", "count", "bytes", "host time", "GPU time",
                          "bandwidth"));
    sqlite3_stmt *row = db_query(report->db, sections[SECTION_COPIES].sql, NULL, NULL);
    while (db_next(report->db, row))
        grid_add(&grid, TEXTS(db_text(row, 0) ? db_text(row, 0) : "unknown",
                              db_text(row, 1) ? db_text(row, 1) : "-",
                              figure_count(db_int(row, 2)).text, figure_bytes(db_int(row, 3)).text,
                              figure_time(db_int(row, 4)).text, figure_time(db_int(row, 5)).text,
                              figure_rate(db_int(row, 6), 1000000000).text));
    if (grid.row_count > 1) {
        fputs("\nCopies and fills\n", report->out);
        grid_print(&grid, report->out, false);
    }
    grid_free(&grid);
}

static void write_overhead(const struct report *report) {
    int64_t ns = db_value(report->db, "SELECT sum(duration_ns) FROM overhead", NULL);
    if (ns != UNKNOWN)
        fprintf(report->out,
                "\naccspy's own recorded work took %s, and is taken out of the costs above.\n",
                figure_time(ns).text);
}

static void write_next_step(const struct report *report) {
    if (db_value(report->db, "SELECT count(*) FROM processes WHERE gpu_timing = 'unavailable'",
                 NULL) > 0) {
        fputs("\nNext, to see how to get device times:\n  accspy doctor\n", report->out);
        return;
    }
    const char *input = report->folder ? report->folder : report->paths[0];
    char *quoted = text_quote(input);
    char *path = text_printable(quoted);
    fprintf(report->out,
            "\nNext, for the evidence behind the largest costs%s:\n"
            "  accspy query %s \\\n"
            "    'select cause, duration_ns, evidence from cold_costs order by 2 desc limit 10'\n",
            report->path_count > 1 && !report->folder ? " in the first trace" : "", path);
    free(path);
    free(quoted);
}

void report_write_text(const struct report *report) {
    static void (*const parts[])(const struct report *) = {
        report_write_heading, write_causes,   report_write_kernels,
        write_copies,         write_overhead, write_next_step,
    };
    /* Nothing is printed from a trace that turns out to be damaged. */
    char *text = NULL;
    size_t bytes = 0;
    struct report buffered = *report;
    buffered.out = open_memstream(&text, &bytes);
    if (!buffered.out)
        xmalloc_failed(0);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        parts[i](&buffered);
    fclose(buffered.out);
    if (db_ok(report->db))
        fwrite(text, 1, bytes, report->out);
    free(text);
}
