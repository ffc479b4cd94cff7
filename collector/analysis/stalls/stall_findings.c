#include "collector/analysis/stalls/stall_findings.h"

#include "collector/analysis/stalls/collections.h"
#include "collector/analysis/stalls/fix.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/store/stalls.sql.h"
#include "schema/stalls.h"

struct stall_finding {
    enum cause cause;
    const char *fix;
    const char *statement;
    struct stalls_groups_row largest; /* of its groups */
    int64_t others_ns;
};

static void store_finding(struct catalog *catalog, const struct stall_finding *finding) {
    const struct stalls_groups_row *group = &finding->largest;
    char *evidence =
        concat(group->evidence, ", in ", figure_count(group->passes).text,
               group->passes == 1 ? " pass" : " passes", "; most in pass ",
               figure_count(group->iteration).text, ", ", figure_time(group->most_ns).text, NULL);
    if (finding->others_ns)
        evidence = reconcat(evidence, evidence, "; and ", figure_time(finding->others_ns).text,
                            " more of that cause from there", NULL);
    sql_stalls_add_finding(catalog->db, catalog->process, causes[finding->cause].name,
                           group->ns + finding->others_ns, evidence, finding->fix, group->stack,
                           group->iteration, group->subject);
    free(evidence);
}

/* A late compile has its own finding, and so has what every pass does. Libraries that make plans
 * for one statement share theirs. */
void stall_findings_store(struct analysis *analysis, bool repeats_plans) {
    struct catalog *catalog = analysis->catalog;
    bool always_collects = collections_judge(analysis);
    struct stall_finding *findings = NULL;
    size_t count = 0;
    FOR_EACH_ROW(group, sql_stalls_groups(catalog->db, catalog->process)) {
        enum cause cause = cause_named(group.cause);
        const char *fix = fix_for_stall(
            analysis,
            &(struct cost){.cause = cause, .subject = group.subject, .stack = group.stack},
            group.iteration);
        if (!fix || cause == CAUSE_RUNTIME_COMPILE ||
            (cause == CAUSE_PLAN_BUILD && repeats_plans) || (cause == CAUSE_GC && always_collects))
            continue;
        const char *statement = facts_of(analysis, group.stack)->statement;
        size_t i = 0;
        while (i < count && (findings[i].cause != cause || findings[i].fix != fix ||
                             findings[i].statement != statement))
            i++;
        group.subject = catalog_keep(catalog, group.subject);
        group.evidence = catalog_keep(catalog, group.evidence);
        if (i < count)
            findings[i].others_ns += group.ns;
        else if (group.ns >= SMALLEST_STALL_NS)
            *ARRAY_APPEND(findings, count) = (struct stall_finding){cause, fix, statement, group};
    }
    for (size_t i = 0; i < count; i++)
        store_finding(catalog, &findings[i]);
    free(findings);
}
