/* What to do about the costs: those paid once, and then those of the steady state. */
#include "collector/base/memory.h"
#include "collector/report/labels.h"
#include "collector/report/report.h"
#include "collector/report/text.h"

enum { COLD_SHOWN = 4, WARM_SHOWN = 3, SITE_COLUMNS = 48 };
enum { PROCESS, RULE, COST_NS, EFFECT, EVIDENCE, ADVICE, STACK };

/* Starting the device before the loop is in the table above, and seldom anything to act on. */
#define IS_SHOWN                                                                                   \
    "(rule NOT IN ('driver_init', 'context_create') OR iteration NOT NULL OR effect = 'removes')"

static bool has_effect(sqlite3_stmt *row, const char *effect) {
    return db_text(row, EFFECT) && strcmp(db_text(row, EFFECT), effect) == 0;
}

static void write_finding(const struct report *report, sqlite3_stmt *row, int number) {
    bool is_warm = has_effect(row, "at_stake");
    struct figure cost = figure_time(db_int(row, COST_NS));
    char *site = label_site(report->db, db_int(row, STACK), SITE_COLUMNS);
    char *lead = string_format("  %d. ", number);
    char *title = concat(db_text(row, RULE), ": ", cost.text, is_warm ? " at stake" : "",
                         site ? ", from " : "", site ? site : "", NULL);
    if (db_value(report->db, "SELECT count(*) FROM processes", NULL) > 1)
        title = reconcat(title, title, " [", figure_count(db_int(row, PROCESS)).text, "]", NULL);
    text_wrap(report->out, lead, title);
    text_wrap(report->out, "     Why: ", db_text(row, EVIDENCE) ? db_text(row, EVIDENCE) : "");
    char *fix = xstrdup(db_text(row, ADVICE) ? db_text(row, ADVICE) : "");
    if (has_effect(row, "removes"))
        fix = reconcat(fix, fix, " Saves about ", cost.text, ".", NULL);
    else if (!is_warm)
        fix = reconcat(fix, fix, " Takes about ", cost.text, " out of it.", NULL);
    text_wrap(report->out, "     Fix: ", fix);
    free(fix);
    free(title);
    free(lead);
    free(site);
}

static int write_list(const struct report *report, const char *title, bool is_warm, int shown) {
    sqlite3_stmt *row =
        db_query(report->db,
                 "SELECT process, rule, cost_ns, effect, evidence, advice, stack FROM findings"
                 " WHERE (effect IS 'at_stake') = ? AND " IS_SHOWN " ORDER BY cost_ns DESC",
                 INTS(is_warm), NULL);
    int count = 0;
    while (db_next(report->db, row)) {
        if (count++ == 0)
            fprintf(report->out, "\n%s\n", title);
        if (count <= shown || report->kernel_limit == SIZE_MAX)
            write_finding(report, row, count);
    }
    if (count > shown && report->kernel_limit != SIZE_MAX)
        fprintf(report->out, "  %d more: --all shows every one.\n", count - shown);
    return count;
}

void report_write_warm_findings(const struct report *report) {
    write_list(report, "Findings once warm", true, WARM_SHOWN);
}

/* The list with the costliest finding comes first. */
void report_write_findings(const struct report *report) {
    bool warm_leads = db_value(report->db,
                               "SELECT effect IS 'at_stake' FROM findings WHERE " IS_SHOWN
                               " ORDER BY cost_ns DESC LIMIT 1",
                               NULL) == 1;
    if (warm_leads)
        report_write_warm_findings(report);
    if (!write_list(report, warm_leads ? "Findings on what is paid once" : "Findings", false,
                    COLD_SHOWN) &&
        !warm_leads)
        fputs("\nFindings: none, beyond starting the device\n", report->out);
    if (!warm_leads)
        report_write_warm_findings(report);
}
