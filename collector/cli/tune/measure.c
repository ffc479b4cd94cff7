/* The fixes form a ladder. Its lowest rung has none, and each other has one more than the rung
 * below, so their savings add up. Every round runs all rungs, upwards and downwards by turns, so
 * that a machine that drifts favours none. What is kept is then measured as a whole, in new runs,
 * which luck in the choosing can't flatter. */
#include "collector/cli/tune/measure.h"

#include "collector/base/memory.h"
#include "collector/cli/tune/candidates.h"
#include "collector/cli/tune/trial.h"
#include "collector/present/text.h"

struct ladder {
    struct rung {
        fix_set fixes;
        struct fix *newest; /* NULL unless it alone sets this rung apart from the one below */
        struct series series;
    } rungs[FIXES_MAX + 1];
    size_t count;
    struct setup setup; /* what its runs have in common */
};

enum outcome { MEASURED, DROPPED_ONE, FAILED };

static void free_ladder(struct ladder *ladder) {
    for (size_t i = 0; i < ladder->count; i++)
        free(ladder->rungs[i].series.runs);
}

static char *name_rung(const struct plan *plan, const struct rung *rung, bool is_cold) {
    char *title = xstrdup(rung->fixes ? "with" : "with no fix");
    for (size_t i = 0; i < plan->fix_count; i++)
        if (rung->fixes & FIX_BIT(i))
            text_append(&title, "%s %s", rung->fixes & (FIX_BIT(i) - 1) ? "," : "",
                        plan->fixes[i].name);
    text_append(&title, "%s", is_cold ? ", from a cold page cache" : "");
    return title;
}

static enum outcome run_rung(struct tuning *tuning, struct rung *rung, struct setup setup) {
    char *title = name_rung(&tuning->plan, rung, setup.is_cold);
    setup.title = title;
    setup.fixes = rung->fixes;
    struct trial trial;
    bool ok = trial_run(&trial, tuning, setup);
    enum outcome outcome = ok ? MEASURED : trial.fault && rung->newest ? DROPPED_ONE : FAILED;
    trial_explain(&trial,
                  rung->newest ? "the last of those fixes is dropped" : "tuning can't go on");
    if (ok)
        *ARRAY_APPEND(rung->series.runs, rung->series.count) = trial.times;
    if (outcome == DROPPED_ONE)
        rung->newest->dropped_for = concat("with it, ", trial.fault, NULL);
    trial_close(&trial);
    free(title);
    return outcome;
}

static enum outcome climb(struct tuning *tuning, struct ladder *ladder) {
    enum outcome outcome = MEASURED;
    for (int round = 0; round < tuning->rounds; round++)
        for (size_t i = 0; outcome == MEASURED && i < ladder->count; i++)
            outcome = run_rung(tuning, &ladder->rungs[round % 2 ? ladder->count - 1 - i : i],
                               ladder->setup);
    return outcome;
}

static enum portion reach_of(const struct fix *fix) {
    if (fix->keeping)
        return fix->keeping->is_bytecode ? PORTION_IMPORTS : PORTION_COMPILING;
    return fix->kind == FIX_READ_AHEAD ? PORTION_ALL : PORTION_COMPILING | PORTION_OTHER;
}

/* Gives new runs all that the first ones had but their steady pass, and that too if they lack it.
 */
static void keep_starts(struct series again, struct series first) {
    for (size_t i = 0; i < again.count && i < first.count; i++) {
        int64_t steady_ns = again.runs[i].steady_ns;
        again.runs[i] = first.runs[i];
        if (steady_ns != UNKNOWN)
            again.runs[i].steady_ns = steady_ns;
    }
}

/* A program's passes can be slow for a few runs by chance. And after a short start they come while
 * the watcher still reads its libraries, which takes a processor. So before that costs a fix, it
 * has to show again in new runs of the two rungs, with no watcher. `again` then holds those. */
static enum outcome judge_rung(struct tuning *tuning, const struct rung *rung, enum portion reach,
                               struct ladder *again, struct judgement *judgement) {
    *judgement = judge(rung[-1].series, rung->series, reach);
    if (!judgement->only_slows_pass)
        return MEASURED;
    cli_say("%s, so those runs are made again", judgement->lack);
    free(judgement->lack);
    again->rungs[0] = (struct rung){rung[-1].fixes};
    again->rungs[1] = (struct rung){rung->fixes, rung->newest};
    again->count = 2;
    again->setup.only_loop = series_shared_loop(rung[-1].series, rung->series);
    tuning->runs_left += 2 * tuning->rounds;
    enum outcome outcome = climb(tuning, again);
    if (outcome != MEASURED)
        return outcome;
    keep_starts(again->rungs[0].series, rung[-1].series);
    keep_starts(again->rungs[1].series, rung->series);
    *judgement = judge(again->rungs[0].series, again->rungs[1].series, reach);
    return MEASURED;
}

static enum outcome climb_and_judge(struct tuning *tuning, struct ladder *ladder) {
    enum outcome outcome = climb(tuning, ladder);
    for (size_t i = 1; outcome == MEASURED && i < ladder->count; i++) {
        struct fix *fix = ladder->rungs[i].newest;
        struct ladder again = {.setup = ladder->setup};
        struct judgement judgement;
        outcome = judge_rung(tuning, &ladder->rungs[i], reach_of(fix), &again, &judgement);
        if (outcome == MEASURED) {
            fix->saved_ns = judgement.saved_ns;
            fix->measured_on = judgement.measured_on;
            fix->dropped_for = judgement.lack;
        }
        free_ladder(&again);
    }
    return outcome;
}

static int count_runs_after_ladder(const struct tuning *tuning) {
    return 2 * tuning->rounds + (candidates_may_read_ahead(tuning) ? 2 + 2 * tuning->rounds : 0);
}

static bool has_early_start(const struct plan *plan) {
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++)
        if (fix->kind == FIX_EARLY && !fix->dropped_for)
            return true;
    return false;
}

static bool measure_each(struct tuning *tuning) {
    struct plan *plan = &tuning->plan;
    enum outcome outcome = DROPPED_ONE;
    while (outcome == DROPPED_ONE) {
        struct ladder ladder = {.count = 1};
        for (size_t i = 0; i < plan->fix_count; i++)
            if (!plan->fixes[i].dropped_for) {
                fix_set below = ladder.rungs[ladder.count - 1].fixes;
                ladder.rungs[ladder.count++] = (struct rung){below | FIX_BIT(i), &plan->fixes[i]};
            }
        if (ladder.count == 1)
            return true;
        tuning->runs_left = (int)ladder.count * tuning->rounds + has_early_start(plan) +
                            count_runs_after_ladder(tuning);
        outcome = climb_and_judge(tuning, &ladder);
        if (outcome == MEASURED) {
            plan->before = series_medians(ladder.rungs[0].series);
            plan->runs = tuning->rounds;
        }
        free_ladder(&ladder);
    }
    return outcome == MEASURED;
}

static bool measure_read_ahead(struct tuning *tuning) {
    struct plan *plan = &tuning->plan;
    fix_set others = plan_kept_fixes(plan);
    tuning->runs_left = count_runs_after_ladder(tuning);
    if (!candidates_add_read_ahead(tuning))
        return false;
    struct fix *fix = &plan->fixes[plan->fix_count - 1];
    if (fix->dropped_for || !tuning->rounds)
        return true;
    struct ladder ladder = {{{others}, {plan_kept_fixes(plan), fix}}, 2, {.is_cold = true}};
    enum outcome outcome = climb_and_judge(tuning, &ladder);
    free_ladder(&ladder);
    return outcome != FAILED;
}

/* Reading ahead has nothing to show in a warm page cache, and need only do no harm there. */
static enum portion reach_of_whole(const struct plan *plan) {
    enum portion reach = 0;
    for (const struct fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++)
        if (!fix->dropped_for && fix->kind != FIX_READ_AHEAD)
            reach |= reach_of(fix);
    return reach;
}

/* Where only the steady pass is at fault, the last fix goes, and the others get another try. */
static void settle_whole(struct plan *plan, const struct ladder *ladder, struct judgement whole) {
    for (size_t i = plan->fix_count; whole.lack && i-- > 0;) {
        struct fix *fix = &plan->fixes[i];
        if (fix->dropped_for || (!whole.does_harm && fix->kind == FIX_READ_AHEAD))
            continue;
        fix->dropped_for = concat("in the whole plan's runs: ", whole.lack, NULL);
        if (whole.only_slows_pass)
            break;
    }
    plan->before = series_medians(ladder->rungs[0].series);
    plan->runs = (int)ladder->rungs[0].series.count;
    if (plan_kept_fixes(plan) == ladder->rungs[1].fixes)
        plan->after = series_medians(ladder->rungs[1].series);
    plan->gain_shows_only_in_part = whole.measured_on != PORTION_ALL;
    free(whole.lack);
}

static bool measure_whole(struct tuning *tuning) {
    struct plan *plan = &tuning->plan;
    struct judgement whole;
    bool ok;
    do {
        struct ladder ladder = {{{0}, {plan_kept_fixes(plan)}}, 2};
        struct ladder again = {0};
        tuning->runs_left = 2 * tuning->rounds;
        ok = climb(tuning, &ladder) == MEASURED &&
             judge_rung(tuning, &ladder.rungs[1], reach_of_whole(plan), &again, &whole) == MEASURED;
        if (ok)
            settle_whole(plan, again.count ? &again : &ladder, whole);
        free_ladder(&again);
        free_ladder(&ladder);
    } while (ok && whole.only_slows_pass && plan_kept_fixes(plan));
    return ok;
}

/* Even unmeasured, no fix is kept that the command hasn't run well with. It has with the caches,
 * which come first. The early start is tried even if it has been measured: those runs set the
 * driver's cache, and a program that sets that itself where it is unset would be stopped. */
static bool try_each(struct tuning *tuning) {
    struct plan *plan = &tuning->plan;
    enum outcome outcome = MEASURED;
    for (size_t i = 0; outcome != FAILED && i < plan->fix_count; i++) {
        enum fix_kind kind = plan->fixes[i].kind;
        if (plan->fixes[i].dropped_for || kind == FIX_CACHE ||
            (tuning->rounds && kind != FIX_EARLY))
            continue;
        struct rung rung = {plan_kept_fixes(plan) & (FIX_BIT(i + 1) - 1), &plan->fixes[i]};
        outcome = run_rung(tuning, &rung, (struct setup){.rehearses = true});
        free(rung.series.runs);
    }
    return outcome != FAILED;
}

static void warn_of_other_caches(const struct other_caches *others) {
    for (size_t i = 0; i < others->count; i++)
        if (others->caches[i].runs == others->runs)
            cli_say("%s was in use in every run, and was not emptied; if compiled code is kept "
                    "there, a new container is slower than shown, and needs that folder too",
                    others->caches[i].path);
}

bool measure_candidates(struct tuning *tuning) {
    if ((tuning->rounds && !measure_each(tuning)) || !try_each(tuning))
        return false;
    if (candidates_may_read_ahead(tuning) && !measure_read_ahead(tuning))
        return false;
    if (tuning->rounds && plan_kept_fixes(&tuning->plan) && !measure_whole(tuning))
        return false;
    warn_of_other_caches(&tuning->others);
    return true;
}
