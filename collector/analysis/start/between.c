#include "collector/analysis/start/between.h"

#include "collector/analysis/start/ends.h"
#include "collector/analysis/start/sentences.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"
#include "collector/store/start.sql.h"

enum { GAPS_MAX = 15, FEWEST_GAPS = 3, PASS_SHARE = 4 };

#define SHORTEST_NS (5 * MS_NS) /* the longest time between two looks */

struct gaps {
    int64_t others_ns[GAPS_MAX]; /* the time that each spent at work in other processes */
    size_t count;
    struct part longest;
};

static void add_gap(struct scene *scene, struct member *member, struct span gap,
                    struct gaps *gaps) {
    size_t leg_count;
    size_t count;
    struct point end = {ends_find_caller(scene, member, gap.end_ns + 1), gap.end_ns};
    struct leg *legs = walk_back(scene, end, gap.start_ns, &leg_count);
    struct part *parts = parts_of_path(scene, legs, leg_count, gap.end_ns, &count);
    int64_t *others_ns = &gaps->others_ns[gaps->count++];
    for (size_t i = 0; i < count; i++) {
        if (parts[i].thread->member == member ||
            (parts[i].cause != CAUSE_HOST_WORK && parts[i].cause != CAUSE_FILE_READ))
            continue;
        *others_ns += span_ns(parts[i].span);
        if (span_ns(parts[i].span) > span_ns(gaps->longest.span))
            gaps->longest = parts[i];
    }
    free(parts);
    free(legs);
}

void between_judge(struct scene *scene, struct member *member) {
    struct db *db = scene->catalog.db;
    struct start_loop_row loop = sql_start_loop(db, member->process);
    int64_t least_ns = max_ns(SHORTEST_NS, loop.steady_ns / PASS_SHARE);
    if (scene->member_count < 2 || loop.between_ns < least_ns)
        return;
    struct gaps gaps = {0};
    FOR_EACH_ROW(gap, sql_start_gaps(db, member->process, scene->seen.end_ns, GAPS_MAX))
        add_gap(scene, member, (struct span){gap.start_ns, gap.end_ns}, &gaps);
    int64_t ns = min_ns(quantile_of(gaps.others_ns, gaps.count, 0.5), loop.between_ns);
    if (gaps.count < FEWEST_GAPS || ns < least_ns || ns * 2 < loop.between_ns)
        return;
    char *most = sentences_of_part(scene, &gaps.longest);
    char *evidence = string_format(
        "from one pass to the next takes %s, as each waits %s for another process; most: %s",
        figure_time(loop.steady_ns + loop.between_ns).text, figure_time(ns).text, most);
    sql_start_add_between(db, member->process, ns * min_ns(loop.passes - 1, INT64_MAX / ns),
                          evidence, "Make that work shorter, or let it run beside the pass before.",
                          sentences_stack_of(scene, &gaps.longest), loop.steady_from);
    free(evidence);
    free(most);
}
