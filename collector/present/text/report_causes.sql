-- That of the slowest process, or else of the one whose first pass has the largest excess.
-- @text_loop(slowest) -> one(process, range_name text, passes, has_more, first_ns, steady_ns,
--     steady_from, first_is_warm_up, between_ns)
SELECT process, range_name, passes, has_more, first_ns, steady_ns, steady_from, first_is_warm_up,
    between_ns
FROM loops WHERE process NOT IN r_helper
ORDER BY process IS :slowest DESC, first_ns - steady_ns DESC LIMIT 1;

-- @text_causes() -> rows(cause text, duration_ns)
SELECT cause, duration_ns FROM r_cause;

-- With max(), the stack is that of the largest single cost.
-- @text_largest_part(cause text, process) -> one(kernel text, subject text, stack, largest_ns)
SELECT (SELECT name FROM p_kernel WHERE id = kernel_id) AS kernel, subject, stack, largest_ns
FROM (
    SELECT kernel_id, coalesce(subject, object) AS subject, stack, max(duration_ns) AS largest_ns
    FROM r_cost WHERE cause = :cause AND process = coalesce(:process, process)
    GROUP BY process, kernel_id, coalesce(subject, object) ORDER BY sum(duration_ns) DESC LIMIT 1
);

-- Of every cause, if that is NULL.
-- @text_first_pass_ns(process, cause text) -> value
SELECT sum(wall_ns) FROM cold_costs
WHERE process = :process AND iteration = 1 AND cause = coalesce(:cause, cause);

-- @text_first_pass_idle_ns(process) -> value
SELECT coalesce(sum(max(0, min(s.start_ns + s.duration_ns, p.start_ns + p.duration_ns)
    - max(s.start_ns, p.start_ns))), 0)
FROM p_pass AS p CROSS JOIN startup AS s
WHERE p.process = :process AND iteration = 1 AND cause = 'idle'
    AND (SELECT idle_ns FROM starts) > 0 AND :process IN (SELECT process FROM process_tree);

-- @text_before_first_call() -> one(ns, disk_bytes)
SELECT max(before_ns) AS ns, (
    SELECT value + 0 FROM meta WHERE process = p.process AND key = 'disk_bytes_before_first_call'
) AS disk_bytes
FROM r_process AS p;
