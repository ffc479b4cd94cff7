-- The facts that the rules of the cold start read.

-- A thread with no calls is one of the driver's, and has no `tid` here. NVRTC uses the driver's cache
-- too, and that is part of its own compile.
-- @jit_work(process) -> rows(kind text, tid, start_ns, end_ns, cache_entry text)
SELECT kind, CASE WHEN tid IN (SELECT tid FROM t_lane WHERE process = :process) THEN tid END AS tid,
    start_ns, start_ns + duration_ns AS end_ns, cache_entry
FROM t_jit AS j
WHERE process = :process AND NOT coalesce((
    SELECT c.start_ns + c.duration_ns > j.start_ns FROM t_host_call AS c
    WHERE c.kind = 'compile' AND c.process = :process AND c.tid = j.tid AND c.start_ns <= j.start_ns
    ORDER BY c.start_ns DESC LIMIT 1), 0)
ORDER BY start_ns;

-- In no order.
-- @timed_phases(process) -> rows(id, kind text, tid, start_ns, end_ns, lead_in_ns, call, kernel,
--     module, stack, loaded_compiler, warm_ns, is_cubin, amount, extent, has_printf)
SELECT p.rowid AS id, p.kind, p.tid, p.start_ns, p.start_ns + p.duration_ns AS end_ns, p.lead_in_ns,
    p.call, p.kernel,
    p.module, p.stack, p.loaded_compiler,
    coalesce(k.warm_host_ns, CASE WHEN p.kind = 'first_replay' THEN (
        SELECT duration_ns FROM t_phase
        WHERE kind = 'second_replay' AND amount = p.amount AND process = :process) END) AS warm_ns,
    m.image IS 'cubin' AS is_cubin, p.amount, p.extent, m.has_printf
FROM t_phase AS p
LEFT JOIN t_kernel AS k ON k.id = p.kernel
LEFT JOIN t_module AS m ON m.id = p.module
WHERE p.process = :process;

-- Those that the driver loaded from its cache after a launch, and never had to compile.
-- @cached_kernels(process) -> rows(kernel)
SELECT kernel FROM t_phase
WHERE process = :process AND kind IN ('late_load', 'late_compile') AND kernel NOT NULL
GROUP BY kernel HAVING NOT max(kind = 'late_compile');

-- For a kernel that never ran warm: the median of the other kernels' warm launches. Where launches
-- wait for their kernels, neither that nor `otherwise_ns` says anything.
-- @typical_warm_launch_ns(process, otherwise_ns) -> value
WITH warm AS (SELECT warm_host_ns FROM t_kernel WHERE process = :process AND warm_host_ns NOT NULL)
SELECT coalesce((SELECT * FROM warm ORDER BY 1 LIMIT 1 OFFSET (SELECT count(*) / 2 FROM warm)),
    :otherwise_ns)
WHERE NOT EXISTS (SELECT 1 FROM t_fact
    WHERE process = :process AND key = 'CUDA_LAUNCH_BLOCKING' AND value NOT IN ('', '0'));

-- @is_in_launch_statement(stack) -> value
SELECT 1 FROM frames WHERE stack = :stack
    AND (function = '__cudaGetKernel' OR function GLOB 'cudaLaunch*') AND role = 'runtime';

-- @overhead_in_driver_ns(process, tid, from_ns, to_ns) -> value
SELECT total(min(start_ns + duration_ns, :to_ns) - max(start_ns, :from_ns)) FROM t_overhead
WHERE in_driver AND process = :process AND tid = :tid AND start_ns < :to_ns
    AND start_ns > :from_ns - 10000000000 AND start_ns + duration_ns > :from_ns;

-- @faulting_copies(process) -> rows(start_ns, faults, system_ns, reads_storage)
SELECT start_ns, amount AS faults, coalesce(extent, 0) AS system_ns,
    kind = 'mapped_read' AS reads_storage
FROM t_phase WHERE process = :process AND kind IN ('first_touch', 'mapped_read');

-- Those that were launched before a moment, and had not ended by then.
-- @kernels_queued_at(from_id, to_id, at_ns) -> rows(from_ns, end_ns, kernel)
SELECT max(start_ns + gpu_delay_ns, :at_ns) AS from_ns, start_ns + gpu_delay_ns + gpu_ns AS end_ns,
    s.kernel
FROM t_launch AS l LEFT JOIN t_shape AS s ON s.id = shape
WHERE l.id BETWEEN :from_id AND :to_id AND start_ns < :at_ns AND end_ns > :at_ns;

-- From each launch to the end of its kernel.
-- @kernel_lives(from_id, to_id) -> rows(start_ns, end_ns)
SELECT start_ns, start_ns + gpu_delay_ns + gpu_ns AS end_ns FROM t_launch
WHERE id BETWEEN :from_id AND :to_id;

-- When the kernels that began before a moment had all ended.
-- @device_free_ns(from_id, to_id, before_ns) -> value
SELECT max(start_ns + gpu_delay_ns + gpu_ns) FROM t_launch
WHERE id BETWEEN :from_id AND :to_id AND start_ns + gpu_delay_ns < :before_ns;

-- @device_fault_spans(process) -> rows(start_ns, end_ns)
SELECT start_ns, start_ns + duration_ns AS end_ns FROM t_device_fault WHERE process = :process;

-- @device_faults_ending(process, from_ns, to_ns) -> value
SELECT sum(faults) FROM t_device_fault
WHERE process = :process AND start_ns + duration_ns BETWEEN :from_ns AND :to_ns;

-- @host_calls_of_kind(process, kind text)
--     -> rows(tid, start_ns, end_ns, ends_at_lookup, stack, name text)
SELECT tid, start_ns, start_ns + duration_ns AS end_ns, ends_at_lookup, stack, name FROM t_host_call
WHERE process = :process AND name NOT NULL AND kind = :kind;

-- Those that took a millisecond.
-- @slow_allocations(from_id, to_id) -> rows(start_ns, end_ns, tid, name, bytes, stack)
SELECT start_ns, start_ns + host_ns AS end_ns, tid, name, bytes, stack
FROM t_call AS c CROSS JOIN t_lane AS n ON n.id = lane
WHERE c.id >= :from_id AND c.id < :to_id AND host_ns >= 1000000
    AND name IN (SELECT id FROM t_name WHERE class = 'allocate');
