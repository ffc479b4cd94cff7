-- @compare_new_run(side, path text)
INSERT INTO c_run (side, path) VALUES (:side, :path);

-- Takes the totals and settings of the newest run from its trace, which is attached as `source`.
-- @compare_read_totals() -> script
WITH paid AS (SELECT cause, sum(wall_ns) AS ns FROM p_cost GROUP BY cause)
INSERT INTO c_total
SELECT (SELECT run FROM c_newest), * FROM (
    SELECT 'cause', cause, ns FROM paid
    UNION ALL SELECT 'cause', '(all)', total(ns) FROM paid
    UNION ALL SELECT 'pass', 'first', max(first_ns) FROM source.loops
);

INSERT INTO c_fact
SELECT (SELECT side FROM c_newest), * FROM (
    SELECT 'device', value FROM source.meta WHERE key GLOB 'device_*'
    UNION SELECT 'driver', value FROM source.meta WHERE key GLOB 'platform_*'
    UNION SELECT 'driver', 'CUDA ' || value FROM source.meta WHERE key = 'cuda_driver_version'
    UNION SELECT 'driver release', value FROM source.meta WHERE key = 'cuda_driver_release'
    UNION SELECT 'loading mode', value FROM source.meta WHERE key = 'module_loading'
    UNION SELECT 'recording mode', 'device times ' || gpu_timing FROM source.traced_processes
    UNION SELECT 'ACCSPY_STACKS setting', value FROM source.meta WHERE key = 'stacks'
);

INSERT INTO warnings
SELECT path || CASE WHEN NOT min(finished) THEN ' is unfinished' ELSE ' lost records' END
    || ', so its figures may be missing or low.'
FROM p_process, c_newest WHERE NOT finished OR lost_records IS NOT 0 GROUP BY path;
