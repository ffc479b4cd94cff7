/* What to do about the costs: those of slow passes, those paid once, and those of the steady state.
 */
#include "collector/base/memory.h"
#include "collector/present/labels.h"
#include "collector/present/text.h"
#include "collector/present/text/parts.h"
#include "collector/present/text/report_findings.sql.h"

enum { COLD_SHOWN = 4, WARM_SHOWN = 3, SITE_COLUMNS = 48 };
enum list { PAID_ONCE, ONCE_WARM, SLOW_PASSES };

static void append_whose(const struct report *report, char **title,
                         const struct text_findings_row *finding) {
    text_append(title, " [%s", job_label(report->db, &report->job, finding->process).text);
    int64_t others = finding->processes - 1;
    if (others > 0)
        text_append(title, "; %s%s in %s more", others > 1 ? "at least " : "",
                    figure_time(finding->least_ns).text, figure_count(others).text);
    text_append(title, "]");
}

static void write_finding(const struct report *report, const struct text_findings_row *finding,
                          size_t number, int64_t same_fix) {
    struct figure cost = figure_time(finding->cost_ns);
    char *site = label_site(report->db, finding->stack, SITE_COLUMNS);
    char *lead = string_format("  %zu. ", number);
    char *title = concat(finding->rule, ": ", cost.text, finding->is_warm ? " at stake" : "",
                         site ? ", from " : "", site ? site : "", NULL);
    if (finding->like_it)
        text_append(&title, "; with %s more like it, %s", figure_count(finding->like_it).text,
                    figure_time(finding->all_ns).text);
    if (report->job.has_several)
        append_whose(report, &title, finding);
    text_wrap(report->out, lead, title);
    text_wrap(report->out, "     Why: ", finding->evidence ? finding->evidence : "");
    char *fix = same_fix ? string_format("As fix %lld for the start.", (long long)same_fix)
                         : xstrdup(finding->advice ? finding->advice : "");
    if (finding->is_saved)
        text_append(&fix, " Saves about %s.", cost.text);
    else if (finding->is_moved)
        text_append(&fix, " Takes about %s out of it.", cost.text);
    text_wrap(report->out, "     Fix: ", fix);
    free(fix);
    free(title);
    free(lead);
    free(site);
}

/* Returns how many there are, counting those that are left out as the start's fixes have them. */
static size_t write_list(const struct report *report, const char *title, enum list list) {
    size_t limit = report_limit(report, list == PAID_ONCE ? COLD_SHOWN : WARM_SHOWN);
    size_t count = 0;
    size_t repeats = 0;
    sql_text_store_findings(report->db);
    FOR_EACH_ROW(finding, sql_text_findings(report->db, list)) {
        struct shown_fix same = report_find_fix(report, finding.advice, finding.evidence);
        if (same.has_evidence && !report->job.has_several) {
            repeats++;
            continue;
        }
        if (count++ == 0)
            fprintf(report->out, "\n%s\n", title);
        if (count <= limit)
            write_finding(report, &finding, count, same.number);
    }
    text_count_rest(report->out, count, limit);
    return count + repeats;
}

static size_t write_slow_passes(const struct report *report) {
    return write_list(report, "Findings on later passes", SLOW_PASSES);
}

static void write_once_warm(const struct report *report) {
    write_list(report, "Findings once warm", ONCE_WARM);
}

void report_write_warm_findings(const struct report *report) {
    write_slow_passes(report);
    write_once_warm(report);
}

/* Slow passes come first, as a warm-up can't hide them, and then the list with the costliest. */
void report_write_findings(const struct report *report) {
    bool has_slow_passes = write_slow_passes(report);
    if (sql_text_costliest_is_warm(report->db) == 1) {
        write_once_warm(report);
        write_list(report, "Findings on what is paid once", PAID_ONCE);
        return;
    }
    if (!write_list(report, has_slow_passes ? "Findings on what is paid once" : "Findings",
                    PAID_ONCE) &&
        !has_slow_passes)
        fputs("\nFindings: none, beyond starting the device\n", report->out);
    write_once_warm(report);
}
