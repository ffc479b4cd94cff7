-- @job_count_processes() -> value
SELECT count(*) FROM traced_processes;

-- The view ranks is slow, and is read many times.
-- @job_store_ranks() -> script
INSERT OR IGNORE INTO r_helper SELECT process FROM traced_processes WHERE role = 'helper';

CREATE TEMP TABLE IF NOT EXISTS r_rank AS SELECT * FROM ranks;

-- Repeated work that is large enough to show.
CREATE TEMP VIEW IF NOT EXISTS r_large_repeat AS
SELECT * FROM r_repeat WHERE min_ns >= (SELECT max(1000000, min(median_cold_ns) / 100) FROM r_rank);

-- Each kernel once, however many ranks launched it. A time of -1 is too short to sample.
CREATE TEMP VIEW IF NOT EXISTS r_rank_kernel AS
WITH timed AS (
    SELECT kernel, count(*) AS ranks, sum(launches) AS launches, min(warm_gpu_ns) AS min_ns,
        median_gpu_ns, max(warm_gpu_ns) AS max_ns, max_rank, total(launches * warm_gpu_ns) AS warm_ns
    FROM (
        SELECT *, first_value(rank) OVER (PARTITION BY kernel ORDER BY warm_gpu_ns DESC, rank)
            AS max_rank
        FROM rank_kernels
    )
    GROUP BY kernel
), paid AS (
    SELECT name AS kernel, sum(cold_ns) AS cold_ns, total(too_short) AS shorts FROM p_kernel
    WHERE process IN (SELECT process FROM r_rank) GROUP BY name
)
SELECT kernel, ranks, launches, coalesce(cold_ns, 0) / ranks AS mean_cold_ns,
    CASE WHEN shorts THEN -1 ELSE min_ns END AS min_ns,
    coalesce(median_gpu_ns, CASE WHEN shorts THEN -1 END) AS median_ns,
    CASE WHEN shorts = ranks THEN -1 ELSE max_ns END AS max_ns,
    CASE WHEN max_ns > min_ns OR shorts AND max_ns THEN max_rank END AS max_rank
FROM timed LEFT JOIN paid USING (kernel)
ORDER BY coalesce(cold_ns, 0) + warm_ns DESC, kernel;

-- @job_summary() -> one(helpers, peers, has_ranks, slowest)
SELECT (SELECT count(*) FROM r_helper) AS helpers, count(*) AS peers,
    count(DISTINCT rank) > 1 AS has_ranks,
    (SELECT process FROM r_rank WHERE slow ORDER BY excess_ns DESC, rank LIMIT 1) AS slowest
FROM r_rank;

-- @job_rank_of(process) -> value
SELECT rank FROM r_rank WHERE process = :process;
