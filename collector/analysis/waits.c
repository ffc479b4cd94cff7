#include "collector/analysis/waits.h"

#include "collector/analysis/costs.h"
#include "collector/analysis/timeline.h"
#include "collector/base/figures.h"
#include "collector/base/memory.h"

enum { LAUNCHES_SEARCHED = 1024, WAIT_TO_REST = 4, HABIT_WAITS = 3 };

#define SHORTEST_BLOCK_NS MS_NS
#define SHORTEST_LATE_NS (5 * MS_NS)

/* Rows are stored nearly in order of time, and have no index on it. */
static int64_t launch_row_at(struct db *db, int64_t ns) {
    int64_t low = 0;
    for (int64_t high = db_value(db, "SELECT max(id) FROM t_launch", NULL); low < high;) {
        int64_t middle = (low + high + 1) / 2;
        if (db_value(db, "SELECT start_ns FROM t_launch WHERE id = ?", INTS(middle)) < ns)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* When the kernels that were queued before a load had all ended, or UNKNOWN if they ran for less
 * than half of the time until then. `longest` is the one that ran most meanwhile. */
static int64_t find_queue_end(struct db *db, const struct cost *load, int64_t *longest) {
    int64_t last = launch_row_at(db, load->start_ns);
    sqlite3_stmt *row = db_query(
        db,
        "SELECT max(start_ns + gpu_delay_ns, ?3), start_ns + gpu_delay_ns + gpu_ns AS "
        "end_ns, s.kernel"
        " FROM t_launch AS l LEFT JOIN t_shape AS s ON s.id = shape"
        " WHERE l.id BETWEEN ?1 AND ?2 AND start_ns < ?3 AND end_ns > ?3",
        INTS(last - LAUNCHES_SEARCHED, last + LAUNCHES_SEARCHED / 8, load->start_ns), NULL);
    int64_t end_ns = load->start_ns;
    int64_t running_ns = 0;
    for (int64_t longest_ns = -1; db_next(db, row);) {
        int64_t ns = db_int(row, 1) - db_int(row, 0);
        *longest = ns > longest_ns ? db_int(row, 2) : *longest;
        longest_ns = max_ns(longest_ns, ns);
        running_ns += ns;
        end_ns = max_ns(end_ns, db_int(row, 1));
    }
    return running_ns * 2 > end_ns - load->start_ns ? end_ns : UNKNOWN;
}

/* A load that ends just after those kernels was waiting for them. One that goes on for long
 * afterwards may merely have overlapped them. */
static void split_blocked(struct analysis *analysis, size_t index) {
    struct cost load = analysis->costs[index];
    int64_t running = UNKNOWN;
    int64_t freed_ns = find_queue_end(analysis->db, &load, &running);
    if (freed_ns < load.start_ns + SHORTEST_BLOCK_NS || freed_ns > load.end_ns + 20 * US_NS ||
        (load.end_ns - freed_ns) * WAIT_TO_REST > freed_ns - load.start_ns)
        return;

    load.end_ns = min_ns(freed_ns, load.end_ns);
    load.duration_ns = min_ns(load.end_ns - load.start_ns, load.duration_ns);
    analysis->costs[index].start_ns = load.end_ns;
    analysis->costs[index].duration_ns -= load.duration_ns;
    load.cause = "blocked_by_kernel";
    load.scope = "module";
    load.subject = name_of_kernel(analysis, running);
    load.is_inferred = true;
    costs_add(analysis, load, "a load waited for the kernel %s, and ended %s after it did",
              load.subject, figure_time(analysis->costs[index].end_ns - load.end_ns).text);
}

/* A kernel that started late may have been waiting for the device. Only the time after every other
 * kernel had ended can be put down to its compiler. */
static void trim_late_start(struct db *db, struct cost *cost) {
    int64_t last = launch_row_at(db, cost->end_ns);
    int64_t free_ns =
        db_value(db,
                 "SELECT max(start_ns + gpu_delay_ns + gpu_ns) FROM t_launch WHERE id BETWEEN ? "
                 "AND ? AND start_ns + gpu_delay_ns < ?",
                 INTS(last - LAUNCHES_SEARCHED, last + LAUNCHES_SEARCHED, cost->end_ns - US_NS));
    if (free_ns <= cost->start_ns)
        return;
    cost->start_ns = min_ns(free_ns, cost->end_ns);
    cost->duration_ns =
        cost->end_ns - cost->start_ns < SHORTEST_LATE_NS ? 0 : cost->end_ns - cost->start_ns;
}

/* With no device times, all that is known is whether any launch had not been waited for. */
static void admit_doubt(struct analysis *analysis, struct cost *load) {
    size_t own = timeline_find(analysis, load->start_ns + 1);
    for (size_t i = own ? own - 1 : 0;
         i-- > 0 && own - i < LAUNCHES_SEARCHED && !analysis->events[i].waits;)
        if (analysis->events[i].class == OP_KERNEL) {
            load->evidence = reconcat(load->evidence, load->evidence,
                                      "; whether it waited for a running kernel is unknown", NULL);
            return;
        }
}

void waits_explain_blocked(struct analysis *analysis) {
    for (size_t i = 0, count = analysis->cost_count; i < count; i++) {
        const struct cost *cost = &analysis->costs[i];
        if (cost->tid == UNKNOWN && cost->kernel != UNKNOWN)
            trim_late_start(analysis->db, &analysis->costs[i]);
        else if (cost->duration_ns >= SHORTEST_BLOCK_NS &&
                 (cost_is(cost, "module_load") || cost_is(cost, "function_load") ||
                  cost_is(cost, "unexplained") || cost_is(cost, "local_memory_resize"))) {
            if (analysis->jit_traced)
                split_blocked(analysis, i);
            else
                admit_doubt(analysis, &analysis->costs[i]);
        }
    }
}

static const struct event *launch_before(const struct analysis *analysis, size_t index) {
    for (size_t i = index; i-- > 0 && index - i < LAUNCHES_SEARCHED;)
        if (analysis->events[i].class == OP_KERNEL)
            return &analysis->events[i];
    return NULL;
}

static void add_faults(struct analysis *analysis, size_t index, int64_t faulting_ns) {
    const struct event *wait = &analysis->events[index];
    const struct event *launch = launch_before(analysis, index);
    int64_t faults = db_value(analysis->db,
                              "SELECT sum(faults) FROM t_device_fault WHERE process = ?"
                              " AND start_ns + duration_ns BETWEEN ? AND ? + 100000",
                              INTS(analysis->process, wait->start_ns, wait->end_ns));
    struct cost cost = cost_of("managed_faults", "buffer", wait->tid, wait->start_ns, wait->end_ns);
    cost.duration_ns = faulting_ns;
    cost.kernel = launch ? launch->kernel : UNKNOWN;
    cost.stack = launch && launch->stack != UNKNOWN ? launch->stack : wait->stack;
    costs_add(analysis, cost, "%s waited while the device took %s page faults on managed memory",
              name_of_call(analysis, wait->name), figure_count(faults).text);
}

/* Memory that the host takes back in every pass faults in every pass, and that is a steady cost. */
void waits_explain_faults(struct analysis *analysis) {
    struct spans faulting = {0};
    sqlite3_stmt *row =
        db_query(analysis->db,
                 "SELECT start_ns, start_ns + duration_ns FROM t_device_fault WHERE process = ?",
                 INTS(analysis->process), NULL);
    while (db_next(analysis->db, row))
        spans_add(&faulting, db_int(row, 0), db_int(row, 1));

    struct tally {
        size_t waits;
        size_t faulting;
    } *tallies = xcalloc(analysis->key_count + 1, sizeof *tallies);
    for (int sweep = 0; sweep < 2 && faulting.count; sweep++) {
        struct tally *tally = &tallies[analysis->key_count];
        bool counted = true;
        for (size_t i = 0; i < analysis->event_count; i++) {
            const struct event *event = &analysis->events[i];
            if (event->class == OP_KERNEL) {
                tally = &tallies[event->key];
                counted = false;
            }
            if (!event->waits)
                continue;
            int64_t ns = spans_within(&faulting, event->start_ns, event->end_ns);
            if (sweep == 0 && !counted) {
                tally->waits++;
                tally->faulting += ns > 0;
            } else if (sweep == 1 && ns > 0 &&
                       (tally->faulting < HABIT_WAITS || tally->faulting * 2 <= tally->waits)) {
                add_faults(analysis, i, ns);
            }
            counted = true;
        }
    }
    free(tallies);
    spans_free(&faulting);
}
