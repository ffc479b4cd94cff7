-- What a report holds. The r_ views are shared by the text, the tables and the page, so that they
-- agree. A query of one such view, with no order of its own, has the view's order.

-- The text and the page leave out the helpers, which job_read enters in r_helper. Tables keep them.
-- @report_views() -> script
CREATE TEMP TABLE IF NOT EXISTS r_helper (process INTEGER PRIMARY KEY);

CREATE TEMP VIEW IF NOT EXISTS r_process AS
SELECT * FROM traced_processes WHERE process NOT IN r_helper;

CREATE TEMP VIEW IF NOT EXISTS r_cost AS SELECT * FROM p_cost WHERE process NOT IN r_helper;

CREATE TEMP VIEW IF NOT EXISTS r_cause AS
SELECT cause, sum(ns) AS duration_ns FROM (
    -- Each cost's part that no earlier one of its process and cause covers.
    SELECT cause, max(0, start_ns + duration_ns - max(start_ns, coalesce(
        max(start_ns + duration_ns) OVER (PARTITION BY process, cause ORDER BY start_ns
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), start_ns))) AS ns
    FROM r_cost
)
GROUP BY cause ORDER BY duration_ns DESC, cause;

-- Here and for findings, an outer join would work out the site of every stack in a large job.
CREATE TEMP VIEW IF NOT EXISTS r_kernel AS
SELECT process, name AS kernel, launches, cold_ns, first_host_ns, warm_host_ns, first_gpu_ns,
    warm_gpu_ns, grid_x, grid_y, grid_z, block_x, block_y, block_z, shapes_vary,
    first_stack AS stack, total_host_ns, total_gpu_ns,
    (SELECT function FROM sites WHERE stack = first_stack) AS function,
    (SELECT file FROM sites WHERE stack = first_stack) AS file,
    (SELECT line FROM sites WHERE stack = first_stack) AS line,
    registers, occupancy, timed_launches, too_short
FROM p_kernel LEFT JOIN p_shape ON shape = first_shape
WHERE launches > 0 ORDER BY cold_ns + rest_ns DESC, name, process;

CREATE TEMP VIEW IF NOT EXISTS r_copy AS
SELECT direction, host_memory, sum(copies) AS copies,
    CASE WHEN count(bytes) = count(*) THEN sum(bytes) END AS bytes,
    sum(host_ns) AS host_ns, sum(gpu_ns) AS gpu_ns,
    CAST(1e9 * sum(gpu_timed_bytes) / sum(gpu_ns) AS INTEGER) AS gpu_bytes_per_second
FROM copy_totals GROUP BY direction, host_memory
ORDER BY max(coalesce(sum(host_ns), 0), coalesce(sum(gpu_ns), 0)) DESC, direction, host_memory;

CREATE TEMP VIEW IF NOT EXISTS r_rank_cause AS
SELECT * FROM rank_causes ORDER BY max_ns DESC, cause;

CREATE TEMP VIEW IF NOT EXISTS r_repeat AS
SELECT * FROM repeated_work ORDER BY shareable DESC, ranks * min_ns DESC, cause, subject;

-- Starting the device before the loop is among the causes, and seldom anything to act on.
--
-- One about later passes is felt if it is 10 ms or more. Late passes are left out where a
-- finding about their stalls has the same fix, and nine tenths of their cold work.
CREATE TEMP VIEW IF NOT EXISTS r_shown_finding AS
SELECT *, effect IS 'at_stake' AS is_warm, cost_ns >= 10000000
    AND (rule = 'late_cold_work' OR (effect IS 'at_stake' AND iteration NOT NULL)) AS is_felt
FROM p_finding AS f
WHERE process NOT IN r_helper
    AND (rule != 'late_cold_work' OR NOT EXISTS (
        SELECT 1 FROM p_finding AS s JOIN stalls AS t USING (process)
        WHERE s.process = f.process AND s.effect = 'at_stake' AND s.advice = f.advice
            AND t.iteration = f.iteration AND t.cause NOT IN ('host_work', 'cpu_wait', 'unexplained')
        GROUP BY s.id HAVING total(duration_ns * (t.cause = s.rule)) >= total(duration_ns) * 0.9))
    AND (rule NOT IN ('driver_init', 'context_create') OR iteration NOT NULL OR effect = 'removes');

-- The same finding in several processes is one row, which has the costliest of them. A first use or
-- host work is known by its subject, as its largest part's site varies by chance. Waiting for
-- another rank is nothing for this one to mend.
CREATE TEMP VIEW IF NOT EXISTS r_finding AS
WITH named AS (
    SELECT f.*, CASE WHEN rank IS NULL THEN command END AS program, CASE
        WHEN rule IN ('driver_init', 'context_create', 'module_load', 'function_load') THEN ''
        WHEN rule IN ('library_init', 'host_work') THEN subject
        ELSE quote(kernel) || quote((
            SELECT quote(function) || quote(file) || quote(line) FROM sites WHERE stack = f.stack))
        END AS about
    FROM r_shown_finding AS f JOIN traced_processes USING (process)
    WHERE CASE WHEN rule = 'host_work' AND (SELECT count(DISTINCT rank) FROM traced_processes) > 1
        THEN (stack IN (SELECT stack FROM p_peer_cost WHERE cause = 'possible_wait')) IS NOT 1
        ELSE 1 END
), placed AS (
    SELECT *, row_number() OVER (PARTITION BY is_warm, process, rule, about ORDER BY cost_ns DESC)
        AS place
    FROM named
), grouped AS (
    SELECT *, count(*) OVER alike AS processes, min(cost_ns) OVER alike AS least_ns,
        row_number() OVER (alike ORDER BY cost_ns DESC, process) = 1 AS leads
    FROM placed WINDOW alike AS (PARTITION BY is_warm, program, rule, about, place)
)
SELECT id, is_warm, is_felt, process, rule, cost_ns, effect, evidence, advice, stack, processes, least_ns
FROM grouped WHERE leads ORDER BY cost_ns DESC, process, id;

-- A sure saving of a twentieth of the start comes before a cost of which only some may go.
CREATE TEMP VIEW IF NOT EXISTS r_start_fix AS
SELECT * FROM startup_fixes
ORDER BY coalesce(saves_ns, 0) * 20 >= (SELECT waited_ns FROM starts) DESC,
    coalesce(saves_ns, cost_ns) DESC, cause, subject;

-- The fixes for the start that the text has given, so that it gives no advice twice.
CREATE TEMP TABLE IF NOT EXISTS r_shown_fix (number INTEGER PRIMARY KEY, advice, evidence);

-- The time that the user waited.
-- @report_start_ns() -> value
SELECT waited_ns FROM starts;

-- The time paid once, in which threads that waited at the same time count once.
-- @report_cold_ns() -> value
SELECT coalesce(sum(wall_ns), 0) FROM r_cost;

-- @report_processes() -> table
SELECT * FROM processes ORDER BY process;

-- @report_stalls() -> table
SELECT * FROM stalls ORDER BY process, iteration, duration_ns DESC;

-- @report_loops() -> table
SELECT * FROM loops ORDER BY process;

-- @report_causes() -> table
SELECT * FROM r_cause;

-- @report_findings() -> table
SELECT f.*,
    (SELECT function FROM sites WHERE stack = f.stack) AS function,
    (SELECT file FROM sites WHERE stack = f.stack) AS file,
    (SELECT line FROM sites WHERE stack = f.stack) AS line
FROM findings AS f ORDER BY cost_ns DESC;

-- @report_kernels() -> table
SELECT * FROM r_kernel;

-- @report_copies() -> table
SELECT * FROM r_copy;

-- @report_overhead() -> table
SELECT work, sum(duration_ns) AS duration_ns FROM overhead GROUP BY work ORDER BY duration_ns DESC;

-- @report_shapes() -> table
SELECT * FROM shapes ORDER BY total_gpu_ns DESC, shape;

-- @report_statistics() -> table
SELECT * FROM kernel_statistics ORDER BY clock, total_ns DESC, shape;

-- @report_patterns() -> table
SELECT * FROM kernel_patterns ORDER BY shape, pattern;

-- @report_ranks() -> table
SELECT * FROM ranks ORDER BY excess_ns DESC, rank, process;

-- @report_rank_causes() -> table
SELECT * FROM r_rank_cause;

-- @report_repeated_work() -> table
SELECT * FROM r_repeat;

-- @report_clocks() -> table
SELECT * FROM clocks ORDER BY process;

-- @report_failures() -> table
SELECT process, kernel, call, kind, result, error_name(result) AS error, count, is_complete
FROM p_failure
ORDER BY kind = 'answer', kind = 'other', count DESC, process, kernel, call, result;

-- @report_starts() -> table
SELECT * FROM starts;

-- @report_milestones() -> table
SELECT * FROM milestones ORDER BY at_ns, process, name;

-- These add up to the start, so idle time is not among them.
-- @report_startup_causes() -> table
SELECT cause, subject, sum(duration_ns) AS duration_ns, sum(bytes) AS bytes,
    sum(disk_bytes) AS disk_bytes
FROM startup WHERE cause != 'idle' GROUP BY cause, subject ORDER BY 3 DESC, cause, subject;

-- @report_startup_fixes() -> table
SELECT f.*,
    (SELECT function FROM sites WHERE stack = f.stack) AS function,
    (SELECT file FROM sites WHERE stack = f.stack) AS file,
    (SELECT line FROM sites WHERE stack = f.stack) AS line
FROM r_start_fix AS f;

-- @report_startup() -> table
SELECT * FROM startup ORDER BY start_ns;

-- @report_process_tree() -> table
SELECT * FROM process_tree ORDER BY start_ns, process;

-- @report_histograms() -> table
SELECT * FROM kernel_histograms ORDER BY shape, clock, bin;

-- @report_sites() -> table
SELECT * FROM site_totals ORDER BY total_ns DESC, host_ns DESC;
