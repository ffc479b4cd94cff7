-- The kernels of the trace that is attached as `source`.

-- @compare_source_kernels() -> rows(id, name text, launches, cold_ns, too_short, gpu_ns,
--     timed_launches real)
SELECT id, coalesce(name, '(unnamed)') AS name, launches, cold_ns, too_short, total_gpu_ns AS gpu_ns,
    timed_launches
FROM p_kernel WHERE launches > 0 ORDER BY id;

-- @compare_source_shapes() -> rows(shape, kernel, launches, timed_launches, gpu_ns, threads_x,
--     threads_y, threads_z, block_x, block_y, block_z, shared_bytes, static_shared_bytes, registers,
--     local_bytes, occupancy_percent, is_cpu)
SELECT shape, kernel_id AS kernel, launches, timed_launches, gpu_ns, threads_x, threads_y, threads_z,
    block_x, block_y, block_z, shared_bytes, static_shared_bytes, registers, local_bytes,
    CAST(occupancy * 100 + 0.5 AS INTEGER) AS occupancy_percent, is_cpu
FROM p_followed_shape ORDER BY shape;

-- `down` and `up` are how far the median's interval reaches. With too few launches for one, a
-- multiple of their range stands in.
--
-- A median says nothing of a second mode, so a mean is kept too: of the modes, with the square of its
-- reach, or else of the launches, which is no surer than it is near the median, by `skew`.
-- @compare_source_times() -> rows(shape, is_host, ns real, down real, up real, has_modes,
--     mean_ns real, mean_reach real, skew real)
WITH joined AS (
    SELECT *, (other_ns - usual_ns) * 1.0 AS step,
        CASE WHEN warm_launches = 2 THEN 13 WHEN warm_launches = 3 THEN 3
            WHEN warm_launches > 3 THEN 2 END AS multiple
    FROM p_statistic AS t LEFT JOIN p_two_modes AS p ON p.shape = t.shape AND clock = 'gpu'
)
SELECT shape, clock = 'host' AS is_host, median_ns AS ns,
    coalesce(median_ns - median_low_ns, (median_ns - min_ns) * multiple) AS down,
    coalesce(median_high_ns - median_ns, (max_ns - median_ns) * multiple) AS up,
    step NOT NULL AS has_modes, coalesce(usual_ns + share * step, mean_ns, median_ns) AS mean_ns,
    CASE WHEN step NOT NULL THEN
        usual_ns * 0.0001 * usual_ns + step * step * 4.0 / warm_launches * CASE WHEN cycle
            THEN 1.0 / warm_launches ELSE share * (1 - share) * coalesce(correlation_time, 1) END
    END AS mean_reach,
    abs(coalesce(mean_ns, median_ns) - median_ns) AS skew
FROM joined;

-- Launches in a pass, and the square of how far the interval of that reaches.
-- @compare_source_passes() -> rows(kernel, launches real, reach real)
SELECT kernel_id AS kernel, 1.0 * count / passes AS launches,
    (count % passes != 0) * 4.0 * count / passes / passes AS reach
FROM c_launched WHERE passes > 0;
