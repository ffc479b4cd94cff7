/* A plan is one thing to a user, whatever the library compiles, loads and allocates for it. In the
 * first pass it can't be told from the library's first use, and is left as that. */
#include "collector/analysis/rules/rules.h"

bool name_plan(struct analysis *analysis, struct cost *cost) {
    const struct stack_facts *facts = facts_of(analysis, cost->stack);
    enum cause cause = cost->cause;
    if (!(facts->tuner ? facts->library != NULL : facts->planner != NULL) ||
        cause_is_start_up(cause) || cause == CAUSE_LIBRARY_LOAD || cause == CAUSE_AUTOTUNE ||
        cause == CAUSE_BLOCKED_BY_KERNEL)
        return false;
    cost->cause = facts->tuner ? CAUSE_AUTOTUNE : CAUSE_PLAN_BUILD;
    cost->scope = causes[cost->cause].scope;
    cost->subject = facts->tuner ? facts->tuner : facts->planner;
    cost->wording = facts->tuner ? "{subject} was building candidates, to time them" : NULL;
    cost->remark = NULL;
    cost->reads_image = false;
    return true;
}

void rule_plans(struct analysis *analysis) {
    struct ledger *ledger = &analysis->ledger;
    if (!analysis->loop.is_main)
        return;
    for (size_t i = ledger_find(ledger, analysis->loop.passes[0].span.end_ns); i < ledger->count;
         i++)
        name_plan(analysis, &ledger->costs[i]);
}
