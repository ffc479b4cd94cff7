-- The p_ views have what presenting needs and the public views lack: ids, and ways to single rows
-- that need no scan. They are temporary, so they can change without a change of format.
--
-- They read only t_ tables and views, as a comparison has tables of its own named like public views.
-- A column that is a subquery costs nothing unless it is read.

-- @presented_is_defined() -> value
SELECT count(*) FROM sqlite_temp_master WHERE name = 'p_process';

-- @presented_views() -> script
CREATE TEMP VIEW p_process AS
SELECT id AS process, complete, finished, ending, lost_records, gpu_timing, gpu_timing_note,
    gpu_until_ns, rows_until_ns, sampling_refused, failures_missed
FROM t_process;

-- `rest_ns` is a kernel's time beyond its cold costs. Its median stands in for untimed launches.
CREATE TEMP VIEW p_kernel AS
SELECT id, process, name, launches, timed_launches, first_host_ns, warm_host_ns, first_gpu_ns,
    warm_gpu_ns, total_host_ns, total_gpu_ns, first_shape, shapes_vary, too_short, first_stack,
    (SELECT coalesce(sum(coalesce(kernel_ns, duration_ns)), 0) FROM t_cold_cost WHERE kernel = k.id)
        AS cold_ns,
    coalesce(CASE WHEN timed_launches < launches THEN warm_gpu_ns * launches END, total_gpu_ns, 0)
        + coalesce(total_host_ns, 0) - coalesce(first_host_ns, 0) AS rest_ns
FROM t_kernel AS k;

-- Unlike the view shapes, this also has those for which no totals were kept.
CREATE TEMP VIEW p_shape AS
SELECT id AS shape, kernel AS kernel_id, grid_x, grid_y, grid_z, block_x, block_y, block_z,
    threads_x, threads_y, threads_z, registers, shared_bytes, static_shared_bytes, local_bytes,
    occupancy
FROM t_size;

-- The shapes for which totals were kept.
CREATE TEMP VIEW p_followed_shape AS
SELECT shape, kernel AS kernel_id, t.launches, t.timed_launches, gpu_ns, threads_x, threads_y,
    threads_z, block_x, block_y, block_z, s.shared_bytes, static_shared_bytes, s.registers,
    local_bytes, occupancy, is_cpu
FROM t_shape_total AS t CROSS JOIN t_size AS s ON s.id = shape
CROSS JOIN t_kernel AS k ON k.id = s.kernel
LEFT JOIN t_device AS d ON d.process = k.process AND d.device = s.device;

CREATE TEMP VIEW p_shape_total AS
SELECT shape, kernel AS kernel_id, launches, timed_launches, gpu_ns
FROM t_shape_total JOIN t_shape ON id = shape;

-- These two are for joins, in which the public views would look up each shape's kernel again.
CREATE TEMP VIEW p_statistic AS
SELECT shape, clock, warm_launches, min_ns, median_ns, mean_ns, max_ns, median_low_ns,
    median_high_ns, correlation_time
FROM t_statistic;

CREATE TEMP VIEW p_two_modes AS
SELECT shape, share, usual_ns, other_ns, cycle FROM t_pattern WHERE pattern = 'two_modes';

CREATE TEMP VIEW p_cost AS
SELECT rowid AS id, process, tid, cause, start_ns, duration_ns, wall_ns, kernel AS kernel_id,
    (SELECT name FROM t_kernel WHERE id = c.kernel) AS kernel,
    (SELECT object FROM t_module WHERE id = c.module) AS object,
    coalesce(kernel_ns, duration_ns) AS kernel_ns, subject, evidence, basis, scope, stack
FROM t_cold_cost AS c;

-- The costs of the processes that are compared as ranks. Some get the cause possible_wait.
CREATE TEMP VIEW p_peer_cost AS
SELECT process, cause, wall_ns, stack FROM t_peer_cost;

CREATE TEMP VIEW p_finding AS
SELECT rowid AS id, process, rule, (SELECT name FROM t_kernel WHERE id = f.kernel) AS kernel,
    subject, cost_ns, evidence, advice, effect, stack, iteration
FROM t_finding AS f;

CREATE TEMP VIEW p_stalled_pass AS
SELECT process, iteration, sum(duration_ns) AS ns, max(pass_ns) AS pass_ns
FROM t_stall GROUP BY process, iteration;

-- A loop whose only steady pass is its last leaves a gate nothing to judge.
CREATE TEMP VIEW p_loop AS
SELECT process, CASE WHEN steady_from < passes THEN steady_from END AS steady_from, has_stalls_sought
FROM t_loop;

-- The stored passes. A long loop has its first ones and only some of the rest, so `iteration` has
-- gaps. The view iterations has them all, but reads every launch to find them.
CREATE TEMP VIEW p_pass AS
SELECT rowid AS id, process, iteration, start_ns, duration_ns, cold_ns, steady, overhead_ns
FROM t_pass;

-- How many passes come before the first gap. Only those are a fair sample.
CREATE TEMP VIEW p_early_passes AS
SELECT process, CASE WHEN count(*) = max(iteration) THEN count(*) ELSE (
    SELECT iteration FROM t_pass AS q WHERE process = p.process AND NOT EXISTS (
        SELECT 1 FROM t_pass WHERE process = q.process AND iteration = q.iteration + 1)
    ORDER BY iteration LIMIT 1
) END AS passes
FROM t_pass AS p GROUP BY process;

CREATE TEMP VIEW p_range AS
SELECT rowid AS id, process, tid, name, domain, start_ns, duration_ns FROM t_range;

CREATE TEMP VIEW p_overhead AS
SELECT rowid AS id, process, tid, work, start_ns, duration_ns FROM t_overhead;

-- A lane is what many launches, copies and calls share: where they came from and where they went.
CREATE TEMP VIEW p_lane AS
SELECT id AS lane, process, tid, device, stream, graph FROM t_lane;

-- Here and in p_copy, a node of a graph has no host_ns, and the start of the call that queued it.
CREATE TEMP VIEW p_launch AS
SELECT id, lane, shape, start_ns, host_ns, start_ns + gpu_delay_ns AS gpu_start_ns, gpu_ns, stack,
    ordinal, cold, result, weight AS sample_weight,
    (SELECT name FROM t_shape AS s JOIN t_kernel AS k ON k.id = s.kernel WHERE s.id = l.shape)
        AS kernel
FROM t_launch AS l;

CREATE TEMP VIEW p_copy AS
SELECT id, lane, start_ns, host_ns, start_ns + gpu_delay_ns AS gpu_start_ns, gpu_ns, stack, bytes,
    direction IN (SELECT id FROM t_name WHERE name = 'd2h') AS is_to_host,
    (SELECT name FROM t_name WHERE id = c.direction) AS direction,
    (SELECT name FROM t_name WHERE id = c.host_memory) AS host_memory
FROM t_copy AS c;

CREATE TEMP VIEW p_call AS
SELECT c.id, lane, start_ns, host_ns, stack, c.name AS name_id, a.name, class, bytes, captured,
    result
FROM t_call AS c LEFT JOIN t_name AS a ON a.id = c.name;

-- The launches and calls that failed: a row for each process, kernel or call, and error code.
--
-- kind         what the failure means
--   launch     a kernel or a graph did not run
--   copy       a copy or a fill was not made
--   fault      work that had been accepted went wrong: a wait failed, or the context is lost
--   answer     nothing went wrong: the driver is shutting down, or an event is not ready
--   other      any other call, which may only have been a probe
-- is_complete  0 if there may have been more: format 1 counted none past the size limit
CREATE TEMP VIEW p_failure AS
WITH failed AS (
    SELECT f.process, k.name AS kernel, a.name AS call, result, sum(count) AS count,
        CASE WHEN f.kernel NOT NULL THEN 'launch' ELSE a.class END AS class
    FROM t_failure_total AS f
    LEFT JOIN t_kernel AS k ON k.id = f.kernel
    LEFT JOIN t_name AS a ON a.id = f.call
    GROUP BY f.process, f.kernel IS NULL, k.name, a.name, result
)
SELECT process, kernel, call, CASE
        WHEN result IN (4, 600) THEN 'answer'
        -- After these, every call in the context fails.
        WHEN result IN (226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911)
            OR class = 'wait' THEN 'fault'
        WHEN class = 'launch' THEN 'launch'
        WHEN class = 'transfer' OR call GLOB 'cuMemcpy*' OR call GLOB 'cuMemset*'
            OR class IS NULL AND call GLOB 'clEnqueue*' THEN 'copy'
        ELSE 'other' END AS kind,
    result, count, failures_missed IS NOT 1 AS is_complete
FROM failed JOIN t_process ON id = process;
