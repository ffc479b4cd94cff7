/* What to do about the costs. */
#include "collector/base/memory.h"
#include "collector/report/labels.h"
#include "collector/report/report.h"
#include "collector/report/text.h"

enum { FINDINGS_SHOWN = 4, SITE_COLUMNS = 48 };
enum { PROCESS, RULE, COST_NS, EFFECT, EVIDENCE, ADVICE, STACK };

static void write_finding(const struct report *report, sqlite3_stmt *row, int number,
                          bool several) {
    const char *effect = db_text(row, EFFECT);
    char *site = label_site(report->db, db_int(row, STACK), SITE_COLUMNS);
    char *lead = string_format("  %d. ", number);
    char *title = concat(db_text(row, RULE), ": ", figure_time(db_int(row, COST_NS)).text,
                         site ? ", from " : "", site ? site : "", NULL);
    if (several)
        title = reconcat(title, title, " [", figure_count(db_int(row, PROCESS)).text, "]", NULL);
    text_wrap(report->out, lead, title);
    text_wrap(report->out, "     Why: ", db_text(row, EVIDENCE) ? db_text(row, EVIDENCE) : "");
    bool removes = effect && strcmp(effect, "removes") == 0;
    char *fix = concat(db_text(row, ADVICE) ? db_text(row, ADVICE) : "",
                       removes ? " Saves about " : " Takes about ",
                       figure_time(db_int(row, COST_NS)).text, removes ? "." : " out of it.", NULL);
    text_wrap(report->out, "     Fix: ", fix);
    free(fix);
    free(title);
    free(lead);
    free(site);
}

/* Starting the device before the loop is in the table above, and seldom anything to act on. */
void report_write_findings(const struct report *report) {
    bool several = db_value(report->db, "SELECT count(*) FROM processes", NULL) > 1;
    sqlite3_stmt *row =
        db_query(report->db,
                 "SELECT process, rule, cost_ns, effect, evidence, advice, stack FROM findings"
                 " WHERE rule NOT IN ('driver_init', 'context_create') OR iteration NOT NULL"
                 " OR effect = 'removes' ORDER BY cost_ns DESC",
                 NULL, NULL);
    int count = 0;
    while (db_next(report->db, row)) {
        if (count++ == 0)
            fputs("\nFindings\n", report->out);
        if (count <= FINDINGS_SHOWN || report->kernel_limit == SIZE_MAX)
            write_finding(report, row, count, several);
    }
    if (count == 0)
        fputs("\nFindings: none, beyond starting the device\n", report->out);
    else if (count > FINDINGS_SHOWN && report->kernel_limit != SIZE_MAX)
        fprintf(report->out, "  %d more: --all shows every one.\n", count - FINDINGS_SHOWN);
}
