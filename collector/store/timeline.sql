-- The facts from which a process's timeline is made. A `source` is an event_table of events.h. Each
-- has its calls in the order that they returned, one process after another.

-- All that the survey needs of each row. None of it is ever revised. `what` is a launch's shape, a
-- copy's direction or a call's name, and `mark` says that a launch was cold or a call captured.
-- @source_outline(source, from_id, to_id) -> rows(id, lane, start_ns, what, mark)
SELECT id, lane, start_ns, shape AS what, cold AS mark FROM t_launch
WHERE :source = 0 AND id >= :from_id AND id < :to_id AND host_ns NOT NULL
UNION ALL SELECT id, lane, start_ns, direction, 0 FROM t_copy
WHERE :source = 1 AND id >= :from_id AND id < :to_id AND host_ns NOT NULL
UNION ALL SELECT id, lane, start_ns, name, captured FROM t_call
WHERE :source = 2 AND id >= :from_id AND id < :to_id AND host_ns NOT NULL;

-- Here `mark` says that a copy was of pageable memory or a call captured.
-- @source_calls(source, from_id, to_id) -> rows(lane, start_ns, host_ns, stack, what, size, mark)
SELECT lane, start_ns, host_ns, stack, shape AS what, shape AS size, 0 AS mark FROM t_launch
WHERE :source = 0 AND id >= :from_id AND id < :to_id AND host_ns NOT NULL
UNION ALL SELECT lane, start_ns, host_ns, stack, direction, bytes,
    (SELECT name = 'pageable' FROM t_name WHERE id = host_memory) FROM t_copy
WHERE :source = 1 AND id >= :from_id AND id < :to_id AND host_ns NOT NULL
UNION ALL SELECT lane, start_ns, host_ns, stack, name, bytes, captured FROM t_call
WHERE :source = 2 AND id >= :from_id AND id < :to_id AND host_ns NOT NULL;

-- `tid` is NULL for work that no thread launched by itself.
-- @lane_by_id(id) -> one(process, tid)
SELECT process, CASE WHEN NOT graph THEN tid END AS tid FROM t_lane WHERE id = :id;

-- @kernel_of_shape(shape) -> value
SELECT kernel FROM t_shape WHERE id = :shape;

-- @kernels_launched(process) -> value
SELECT CAST(min(total(launches), 1e15) AS INTEGER) FROM t_kernel WHERE process = :process;

-- @overhead_of_process(process) -> rows(tid, start_ns, end_ns)
SELECT tid, start_ns, start_ns + duration_ns AS end_ns FROM t_overhead
WHERE process = :process ORDER BY start_ns;

-- Only a damaged trace has times beyond these, which would overflow.
-- @samples_of_process(process)
--     -> rows(tid, start_ns, end_ns, samples, faults, loading, stack, state text, detail text,
--     queued_ns, collecting)
SELECT tid, start_ns, start_ns + duration_ns AS end_ns, samples, faults, loading, stack, state, detail,
    min(queued_ns, 1000000000000) AS queued_ns, collecting
FROM t_sample
WHERE process = :process AND start_ns BETWEEN -1e18 AND 1e18 AND duration_ns BETWEEN 0 AND 1e18
ORDER BY tid, start_ns;

-- @ranges_of_process(process) -> rows(name text, start_ns, end_ns)
SELECT name, start_ns, start_ns + duration_ns AS end_ns FROM t_range
WHERE process = :process AND duration_ns NOT NULL AND name NOT NULL ORDER BY start_ns;

-- The launches and copies up to a moment whose work on the device outlasted their call by so much.
-- Rows are nearly in order of time, so the reading stops at the first that is later.
-- @outlasting_work(first_launch, end_launch, first_copy, end_copy, until_ns, least_ns)
--     -> rows(start_ns, end_ns, tid, kernel, is_copy)
SELECT start_ns, start_ns + gpu_delay_ns + gpu_ns AS end_ns, tid, kernel, is_copy FROM (
    SELECT start_ns, host_ns, gpu_delay_ns, gpu_ns, lane,
        (SELECT kernel FROM t_shape WHERE id = shape) AS kernel, 0 AS is_copy
    FROM t_launch WHERE id >= :first_launch AND id < coalesce((SELECT id FROM t_launch
        WHERE id >= :first_launch AND id < :end_launch AND start_ns > :until_ns
        ORDER BY id LIMIT 1), :end_launch)
    UNION ALL
    SELECT start_ns, host_ns, gpu_delay_ns, gpu_ns, lane, NULL, 1
    FROM t_copy WHERE id >= :first_copy AND id < coalesce((SELECT id FROM t_copy
        WHERE id >= :first_copy AND id < :end_copy AND start_ns > :until_ns
        ORDER BY id LIMIT 1), :end_copy)
) CROSS JOIN t_lane ON t_lane.id = lane
WHERE gpu_delay_ns + gpu_ns - host_ns BETWEEN :least_ns AND 1e17 AND abs(start_ns / 2) < 1e17
    AND abs(host_ns / 2) < 1e17
ORDER BY start_ns;
