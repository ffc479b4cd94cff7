#include "collector/analysis/calls.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/gaps.h"
#include "collector/analysis/samples.h"
#include "collector/analysis/stack_facts.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

int64_t call_net_ns(struct analysis *analysis, const struct event *event) {
    return event->end_ns - event->start_ns -
           spans_within(&analysis->overhead, event->start_ns, event->end_ns);
}

bool call_is_explained(struct analysis *analysis, const struct event *event) {
    return spans_within(&analysis->measured, event->start_ns, event->end_ns) * 2 >
           event->end_ns - event->start_ns;
}

static struct cost cost_of_call(struct analysis *analysis, const struct event *event,
                                const char *cause, const char *scope) {
    struct cost cost = cost_of(cause, scope, event->tid, event->start_ns, event->end_ns);
    cost.duration_ns = call_net_ns(analysis, event);
    cost.stack = event->stack;
    return cost;
}

void calls_add_allocation(struct analysis *analysis, const struct event *event, int64_t usual_ns) {
    const char *name = name_of_call(analysis, event->name);
    struct cost cost = cost_of_call(analysis, event, "memory_pool", "buffer");
    cost.duration_ns -= usual_ns;
    cost.is_inferred = usual_ns > 0;
    cost.amount = event->size == UNKNOWN ? 0 : event->size;
    cost.subject = strstr(name, "Host")    ? "pinned memory"
                   : strstr(name, "Async") ? "the stream-ordered pool"
                                           : "device memory";
    costs_add(analysis, cost, "%s%s%s %s", name, cost.amount ? " of " : "",
              cost.amount ? figure_bytes(cost.amount).text : "",
              usual_ns ? "took this much longer than in a steady pass" : "is not repeated later");
}

/* A call that steady passes don't make. Work for the device is not a cost merely for that. */
void calls_explain_extra(struct analysis *analysis, const struct event *event, bool in_pass) {
    if (call_is_explained(analysis, event) || call_net_ns(analysis, event) < SMALLEST_CALL_NS)
        return;
    if (event->class == OP_ALLOCATE) {
        calls_add_allocation(analysis, event, 0);
        return;
    }
    const struct look *look = looks_at(analysis, event->tid, event->start_ns);
    struct cost cost = cost_of_call(analysis, event, NULL, NULL);
    if (cost.stack == UNKNOWN && look && stack_facts_of(analysis, look->stack)->is_script)
        cost.stack = look->stack;
    bool is_named = gaps_name_work(analysis, cost.stack, &cost);
    if (event->class == OP_KERNEL ||
        (is_named && cost_is(&cost, "library_init") && event->waits && !in_pass))
        return;
    const char *name = name_of_call(analysis, event->name);
    if (is_named) {
        cost.is_inferred = true;
        costs_add(analysis, cost, "%s made a call that steady passes don't: %s", cost.subject,
                  name);
    } else if (event->class > OP_WAIT && (in_pass || event->class == OP_OTHER)) {
        cost = cost_of_call(analysis, event, "driver_setup", "process");
        cost.subject = name;
        costs_add(analysis, cost, "%s is not repeated later", name);
    }
}

/* A wait says how long the device took, and an excess there may be the data's doing. */
void calls_explain_slower(struct analysis *analysis, const struct event *event,
                          const struct event *usual) {
    int64_t usual_ns = max_ns(call_net_ns(analysis, usual), 1);
    if (event->waits || event->size != usual->size || call_is_explained(analysis, event) ||
        call_net_ns(analysis, event) - usual_ns < max_ns(usual_ns, 5 * SMALLEST_CALL_NS))
        return;
    if (event->class == OP_ALLOCATE) {
        calls_add_allocation(analysis, event, usual_ns);
        return;
    }
    struct cost cost = cost_of_call(analysis, event, "unexplained", NULL);
    cost.duration_ns -= usual_ns;
    cost.is_inferred = true;
    costs_add(analysis, cost, "%s took this much longer than in a steady pass",
              event->class == OP_KERNEL     ? "a launch"
              : event->class == OP_TRANSFER ? "a copy"
                                            : name_of_call(analysis, event->name));
}
