-- Modules, kernels, the shapes of their launches, and the totals of those.

-- @module_add(module, process, object text, object_address, image text, bytes, architectures text,
--     has_printf)
INSERT OR IGNORE INTO t_module VALUES (:module, :process, :object, :image, :bytes,
    nullif(:architectures, ''), :has_printf, :object_address);

-- @device_put(process, device, processors, threads, blocks, registers, shared_bytes, is_cpu)
REPLACE INTO t_device
VALUES (:process, :device, :processors, :threads, :blocks, :registers, :shared_bytes, :is_cpu);

-- @kernel_add(process, name text)
INSERT INTO t_kernel (process, name) VALUES (:process, :name);

-- @kernel_add_symbol(symbol, kernel, module, name text)
INSERT OR IGNORE INTO t_symbol VALUES (:symbol, :kernel, :module, :name);

-- @kernel_set_totals(kernel, launches, timed_launches, first_host_ns, warm_host_ns, total_host_ns,
--     first_gpu_ns, warm_gpu_ns, total_gpu_ns, first_shape, shapes_vary, first_stack, too_short)
UPDATE t_kernel SET launches = :launches, timed_launches = :timed_launches,
    first_host_ns = :first_host_ns, warm_host_ns = :warm_host_ns, total_host_ns = :total_host_ns,
    first_gpu_ns = :first_gpu_ns, warm_gpu_ns = :warm_gpu_ns, total_gpu_ns = :total_gpu_ns,
    first_shape = :first_shape, shapes_vary = :shapes_vary, first_stack = :first_stack,
    too_short = :too_short
WHERE id = :kernel;

-- @kernel_totals_so_far(process) -> rows(id, name text, launches, first_host_ns, total_host_ns,
--     has_host_ns, first_gpu_ns, total_gpu_ns, timed_launches, first_shape, first_stack, shapes_vary)
SELECT id, name, launches, first_host_ns, coalesce(total_host_ns, 0) AS total_host_ns,
    total_host_ns NOT NULL AS has_host_ns, first_gpu_ns, coalesce(total_gpu_ns, 0) AS total_gpu_ns,
    coalesce(timed_launches, 0) AS timed_launches, coalesce(first_shape, 0) AS first_shape,
    coalesce(first_stack, 0) AS first_stack, shapes_vary
FROM t_kernel WHERE process = :process;

-- @shape_add(kernel, device, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
--     registers, static_shared_bytes, local_bytes, resident_blocks, resident_warps,
--     occupancy_limit text)
INSERT INTO t_shape VALUES (NULL, :kernel, :device, :grid_x, :grid_y, :grid_z, :block_x, :block_y,
    :block_z, :shared_bytes, :registers, :static_shared_bytes, :local_bytes, :resident_blocks,
    :resident_warps, :occupancy_limit);

-- An unknown device or resource reads as -1.
-- @shape_keys_so_far() -> rows(id, kernel, device, grid_x, grid_y, grid_z, block_x, block_y, block_z,
--     shared_bytes, registers, static_shared_bytes, local_bytes)
SELECT id, kernel, coalesce(device, -1) AS device, grid_x, grid_y, grid_z, block_x, block_y, block_z,
    shared_bytes, coalesce(registers, -1) AS registers,
    coalesce(static_shared_bytes, -1) AS static_shared_bytes, coalesce(local_bytes, -1) AS local_bytes
FROM t_shape ORDER BY id;

-- A process's shapes have ids that follow each other, also after a merge. With one process, no kernel
-- needs looking at.
-- @shape_ids_of_process(process) -> one(first, last)
SELECT (SELECT min(id) FROM t_shape) AS first, (SELECT max(id) FROM t_shape) AS last
WHERE NOT EXISTS (SELECT 1 FROM t_process WHERE id != :process)
UNION ALL
SELECT min(s.id), max(s.id) FROM t_kernel AS k JOIN t_shape AS s ON s.kernel = k.id
WHERE process = :process;

-- @shape_put_totals(shape, launches, timed_launches, gpu_ns, stack)
REPLACE INTO t_shape_total VALUES (:shape, :launches, :timed_launches, :gpu_ns, :stack);

-- @shape_put_sketch(shape, warm_times blob)
REPLACE INTO t_sketch VALUES (:shape, :warm_times);

-- @shape_stored_times(first, last) -> rows(shape, launches, timed_launches, gpu_ns, stack,
--     warm_times blob)
SELECT shape, launches, coalesce(timed_launches, 0) AS timed_launches, coalesce(gpu_ns, 0) AS gpu_ns,
    coalesce(stack, 0) AS stack, warm_times
FROM t_shape_total LEFT JOIN t_sketch USING (shape)
WHERE shape BETWEEN :first AND :last AND launches > 0 ORDER BY shape;

-- @shape_forget_times() -> script
DELETE FROM t_shape_total;
DELETE FROM t_sketch;

-- The launches that succeeded, as the totals count them.
-- @counted_launches(first, end) -> rows(kernel, shape, context, ordinal, cold, host_ns, gpu_ns,
--     stack, weight)
SELECT kernel, shape, coalesce(context, 0) AS context, ordinal, coalesce(cold, 0) AS cold,
    CASE WHEN host_ns >= 0 THEN host_ns END AS host_ns,
    CASE WHEN gpu_ns >= 0 THEN gpu_ns END AS gpu_ns,
    coalesce(stack, 0) AS stack, coalesce(weight, 0) AS weight
FROM t_launch AS l
CROSS JOIN t_shape AS s ON s.id = shape
CROSS JOIN t_lane AS n ON n.id = lane
WHERE l.id >= :first AND l.id < :end AND result = 0;
