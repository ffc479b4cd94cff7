/* The passes after the first that were slow, by cause. */
#include "collector/base/memory.h"
#include "collector/present/labels.h"
#include "collector/present/text.h"
#include "collector/present/text/parts.h"
#include "collector/present/text/report_stalls.sql.h"

enum { CAUSES_SHOWN = 4, PASSES_SHOWN = 5, SITE_COLUMNS = 48, SUBJECT_COLUMNS = 40 };

/* `told` is the last novelty that a line had. */
static void write_cause(const struct report *report, const struct text_stall_causes_row *row,
                        char **told) {
    char *line = concat(row->cause, " ", figure_time(row->ns).text,
                        row->passes == 1 ? " in pass" : " in passes", NULL);
    int64_t shown = 0;
    FOR_EACH_ROW(pass, sql_text_stall_passes(report->db, row->cause, PASSES_SHOWN))
        text_append(&line, "%s %s", shown++ ? "," : "", figure_count(pass.iteration).text);
    if (row->passes > shown)
        text_append(&line, " and %s more", figure_count(row->passes - shown).text);
    char *site = label_site(report->db, row->stack, SITE_COLUMNS);
    char *subject = row->subject ? text_fit(row->subject, SUBJECT_COLUMNS) : NULL;
    if (subject)
        text_append(&line, "; %s", subject);
    if (site)
        text_append(&line, "%s from %s", subject ? "," : ";", site);
    if (row->novelty && (!*told || strcmp(*told, row->novelty) != 0)) {
        text_append(&line, "; new: %s", row->novelty);
        *told = reconcat(*told, row->novelty, NULL);
    }
    text_wrap(report->out, "  - ", line);
    free(subject);
    free(site);
    free(line);
}

void report_write_stalls(const struct report *report) {
    struct text_stall_totals_row totals = sql_text_stall_totals(report->db);
    if (!totals.found)
        return;
    char *line = concat(figure_time(totals.ns).text, " in ", figure_count(totals.passes).text,
                        totals.passes == 1 ? " pass" : " passes", "; the worst is pass ",
                        figure_count(totals.iteration).text, NULL);
    if (report->job.has_several)
        text_append(&line, " of %s", job_label(report->db, &report->job, totals.process).text);
    text_append(&line, ", which took %s", figure_time(totals.pass_ns).text);
    struct text_stall_main_passes_row main_loop = sql_text_stall_main_passes(report->db);
    if (main_loop.found)
        text_append(&line, "; passes after %s are a later loop's",
                    figure_count(main_loop.passes).text);
    text_wrap(report->out, "Stalls:  ", line);
    free(line);
    size_t count = 0;
    char *told = NULL;
    size_t limit = report_limit(report, CAUSES_SHOWN);
    FOR_EACH_ROW(row, sql_text_stall_causes(report->db))
        if (count++ < limit)
            write_cause(report, &row, &told);
    free(told);
    text_count_rest(report->out, count, limit);
}
