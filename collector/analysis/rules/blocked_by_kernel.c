/* Cuts out of each load the part for which it waited for a running kernel, and takes such time out
 * of each kernel's late start. */
#include "collector/analysis/rules/rules.h"

#include "collector/base/memory.h"
#include "collector/store/rules.sql.h"

enum { LAUNCHES_SEARCHED = 1024, WAIT_TO_REST = 4 };

#define SHORTEST_BLOCK_NS MS_NS
#define SHORTEST_LATE_NS (5 * MS_NS)

/* When the kernels that were queued before a load had all ended, or UNKNOWN if they ran for less
 * than half of the time until then. `longest` is the one that ran most meanwhile. */
static int64_t find_queue_end(struct analysis *analysis, const struct cost *load,
                              int64_t *longest) {
    struct id_range ids = timeline_launches_around(&analysis->timeline, load->start_ns,
                                                   LAUNCHES_SEARCHED, LAUNCHES_SEARCHED / 8);
    int64_t end_ns = load->start_ns;
    int64_t running_ns = 0;
    int64_t longest_ns = -1;
    FOR_EACH_ROW(queued,
                 sql_kernels_queued_at(analysis->catalog->db, ids.from, ids.to, load->start_ns)) {
        int64_t ns = queued.end_ns - queued.from_ns;
        *longest = ns > longest_ns ? queued.kernel : *longest;
        longest_ns = max_ns(longest_ns, ns);
        running_ns += ns;
        end_ns = max_ns(end_ns, queued.end_ns);
    }
    return running_ns * 2 > end_ns - load->start_ns ? end_ns : UNKNOWN;
}

/* A load that ends just after those kernels was waiting for them. One that goes on for long
 * afterwards may merely have overlapped them. */
static void split_blocked(struct analysis *analysis, struct cost *load) {
    int64_t running = UNKNOWN;
    int64_t freed_ns = find_queue_end(analysis, load, &running);
    if (freed_ns < load->start_ns + SHORTEST_BLOCK_NS || freed_ns > load->end_ns + 20 * US_NS ||
        (load->end_ns - freed_ns) * WAIT_TO_REST > freed_ns - load->start_ns)
        return;

    struct cost wait =
        cost_of(CAUSE_BLOCKED_BY_KERNEL, load->tid, load->start_ns, min_ns(freed_ns, load->end_ns));
    wait.duration_ns = min_ns(wait.duration_ns, load->duration_ns);
    wait.kernel = load->kernel;
    wait.module = load->module;
    wait.stack = load->stack;
    wait.call = load->call;
    wait.subject = name_of_kernel(analysis->catalog, running);
    wait.lag_ns = load->end_ns - wait.end_ns;
    wait.is_inferred = true;
    load->start_ns = wait.end_ns;
    load->duration_ns -= wait.duration_ns;
    ledger_add(&analysis->ledger, wait);
}

/* A kernel that started late may have been waiting for the device. Only the time after every other
 * kernel had ended can be put down to its compiler. */
static void trim_late_start(struct analysis *analysis, struct cost *cost) {
    struct id_range ids = timeline_launches_around(&analysis->timeline, cost->end_ns,
                                                   LAUNCHES_SEARCHED, LAUNCHES_SEARCHED);
    int64_t free_ns =
        sql_device_free_ns(analysis->catalog->db, ids.from, ids.to, cost->end_ns - US_NS);
    if (free_ns <= cost->start_ns)
        return;
    cost->start_ns = min_ns(free_ns, cost->end_ns);
    cost->duration_ns =
        cost->end_ns - cost->start_ns < SHORTEST_LATE_NS ? 0 : cost->end_ns - cost->start_ns;
}

/* With no device times, all that is known is whether any launch had not been waited for. */
static void admit_doubt(struct analysis *analysis, struct cost *load) {
    const struct call *calls = analysis->timeline.calls;
    size_t own = timeline_find(&analysis->timeline, load->start_ns + 1);
    for (size_t i = own ? own - 1 : 0; i-- > 0 && own - i < LAUNCHES_SEARCHED && !calls[i].waits;)
        if (calls[i].kind == IS_LAUNCH) {
            load->remark =
                catalog_take(analysis->catalog,
                             concat(load->remark ? load->remark : "",
                                    "; whether it waited for a running kernel is unknown", NULL));
            return;
        }
}

void rule_blocked_by_kernel(struct analysis *analysis) {
    for (size_t i = 0, count = analysis->ledger.count; i < count; i++) {
        struct cost *cost = &analysis->ledger.costs[i];
        bool may_wait = cause_is_load(cost->cause) || cost->cause == CAUSE_UNEXPLAINED ||
                        cost->cause == CAUSE_LOCAL_MEMORY_RESIZE;
        if (cost->tid == UNKNOWN && cost->kernel != UNKNOWN)
            trim_late_start(analysis, cost);
        else if (may_wait && cost->duration_ns >= SHORTEST_BLOCK_NS)
            (analysis->timeline.jit_traced ? split_blocked : admit_doubt)(analysis, cost);
    }
}
