-- How much work the attached run did, and which of it failed. Its row in c_run is the newest.
--
-- A loop is "marked" if something shows where a pass ends: a range, or more than one kind of call in
-- it. A bare series of one kernel's launches is not, as three times as many may be a longer run or
-- three times the work. A pass's work is counted over the later half of the early passes,
-- which are all stored.

-- @compare_read_work() -> script
CREATE TEMP TABLE c_span AS
SELECT process, passes - passes / 2 AS passes, passes AS last_pass,
    (SELECT start_ns + duration_ns FROM p_pass
        WHERE process = e.process AND iteration = passes / 2) AS from_ns,
    (SELECT max(start_ns + duration_ns) FROM p_pass
        WHERE process = e.process AND iteration > passes / 2 AND iteration <= passes) AS until_ns
FROM p_early_passes AS e;

CREATE TEMP TABLE c_lane (lane INTEGER PRIMARY KEY, process, passes, from_ns, until_ns);
INSERT INTO c_lane
SELECT lane, process, passes, from_ns, until_ns FROM p_lane LEFT JOIN c_span USING (process);

-- Launches are stored one process after another, in the order that they returned. So halving finds
-- the first row of each process, the first to end after its span, and the first of the next.
CREATE TEMP TABLE c_edge AS
WITH RECURSIVE halved(process, edge, ns, low, high) AS (
    SELECT process, column1, coalesce(column2, until_ns), 0,
        (SELECT coalesce(max(id), 0) + 1 FROM p_launch)
    FROM p_process LEFT JOIN c_span USING (process)
    CROSS JOIN (VALUES ('first', -1e19), ('span', NULL), ('next', 1e19))
    UNION ALL
    SELECT process, edge, ns, CASE WHEN column1 THEN (low + high) / 2 + 1 ELSE low END,
        CASE WHEN column1 THEN high ELSE (low + high) / 2 END
    FROM halved AS h CROSS JOIN (VALUES (0), (1))
    WHERE low < high AND column1 = coalesce((
        SELECT (n.process, coalesce(start_ns + host_ns, 0)) < (h.process, ns)
        FROM p_launch CROSS JOIN c_lane AS n USING (lane)
        WHERE id >= (low + high) / 2 ORDER BY id LIMIT 1), 0)
)
SELECT process, max(CASE edge WHEN 'first' THEN id END) AS first_id,
    max(CASE edge WHEN 'span' THEN id END) AS span_id,
    max(CASE edge WHEN 'next' THEN low END) - 1 AS last_id
FROM ( -- a merge can leave gaps in the ids
    SELECT *, coalesce((SELECT min(id) FROM p_launch WHERE id >= low), low) AS id
    FROM halved WHERE low = high
)
GROUP BY process;

-- The rows to read, which spares most of a long run. The slack is for a call that other threads'
-- launches overtook. Work that only the device reported is stored in no order, so then all are read.
CREATE TEMP TABLE c_rows AS
SELECT process, first_id, min(first_id + slack, last_id) AS head_id,
    min(span_id + slack, last_id) AS span_id, max(last_id - slack, first_id) AS tail_id, last_id
FROM (
    SELECT *, CASE WHEN process IN (SELECT process FROM p_lane WHERE graph OR tid IS NULL)
        THEN last_id ELSE 10000 END AS slack
    FROM c_edge
);

CREATE TEMP TABLE c_launched AS
SELECT process, kernel_id, passes, count(*) AS count
FROM c_span CROSS JOIN c_rows USING (process) CROSS JOIN p_launch AS l
CROSS JOIN p_shape USING (shape)
WHERE l.id BETWEEN first_id AND span_id
    AND +result = 0 -- the plus keeps SQLite from indexing every launch by it
    AND start_ns >= from_ns AND start_ns < until_ns
GROUP BY kernel_id;
CREATE INDEX c_launched_by_process ON c_launched (process);

CREATE TEMP TABLE c_called AS
SELECT process, name, class, count(*) AS count,
    total(start_ns >= from_ns AND start_ns < until_ns) / passes AS in_pass
FROM p_call CROSS JOIN c_lane USING (lane)
WHERE result = 0 AND NOT captured AND class IN ('launch', 'wait') GROUP BY process, name_id;

-- Copies before the first launch or after the last are set-up and results, and so are not warm.
CREATE TEMP TABLE c_copied AS
SELECT process, passes, start_ns >= from_ns AND start_ns < until_ns AS is_in_pass,
    start_ns BETWEEN first_ns AND last_ns AS is_warm, count(*) AS count, total(bytes) AS bytes,
    total(gpu_ns) AS gpu_ns, total(host_ns) AS host_ns,
    total(is_to_host) AS reads
FROM (
    SELECT
        min((SELECT min(start_ns) FROM p_launch WHERE id BETWEEN first_id AND head_id)) AS first_ns,
        max((SELECT max(start_ns) FROM p_launch WHERE id BETWEEN tail_id AND last_id)) AS last_ns
    FROM c_rows WHERE EXISTS (SELECT 1 FROM p_copy)
)
CROSS JOIN p_copy CROSS JOIN c_lane USING (lane)
GROUP BY process, is_in_pass, is_warm;

INSERT INTO c_copies
SELECT (SELECT run FROM c_newest), 'pass', total(bytes / passes), total(gpu_ns / passes),
    total(host_ns / passes)
FROM c_copied WHERE is_in_pass
UNION ALL
SELECT (SELECT run FROM c_newest), 'run', total(bytes), total(gpu_ns), total(host_ns)
FROM c_copied WHERE is_warm;

-- Of several processes, the loop with the longest steady pass stands for the run. Reading a result
-- back counts as waiting for the device.
INSERT INTO c_loop
SELECT (SELECT run FROM c_newest), found_from, l.passes, s.passes, steady_ns,
    max(steady_ns - low_ns, 0), max(high_ns - steady_ns, 0),
    found_from = 'ranges' OR launches + copies + graphs + waits >= 1.5, waits + reads >= 0.5
FROM source.loops AS l JOIN c_span AS s USING (process) JOIN (
    SELECT process,
        (SELECT total(count) FROM c_launched WHERE process = e.process) / passes AS launches,
        (SELECT total(count) FROM c_copied WHERE process = e.process AND is_in_pass) / passes AS copies,
        (SELECT total(reads) FROM c_copied WHERE process = e.process AND is_in_pass) / passes AS reads,
        (SELECT total(in_pass) FROM c_called WHERE process = e.process AND class = 'launch') AS graphs,
        (SELECT total(in_pass) FROM c_called WHERE process = e.process AND class = 'wait') AS waits
    FROM c_span AS e
) USING (process) JOIN (
    -- The median's 95% interval reaches about the root of the count to each side of the middle.
    SELECT process, min(ns) AS low_ns, max(ns) AS high_ns FROM (
        SELECT process, duration_ns - overhead_ns AS ns, passes, 2 * row_number()
            OVER (PARTITION BY process ORDER BY duration_ns - overhead_ns) - passes - 1 AS place
        FROM p_pass JOIN c_span USING (process) WHERE start_ns >= from_ns AND iteration <= last_pass
    )
    WHERE place * place <= 4 * passes + 4 GROUP BY process
) USING (process)
ORDER BY steady_ns DESC LIMIT 1;

UPDATE c_run SET
    launches = (SELECT coalesce(sum(launches), 0) FROM p_kernel),
    graph_launches = (SELECT coalesce(sum(count), 0) FROM c_called WHERE class = 'launch'),
    times_all = (SELECT min(gpu_timing IS 'full') FROM p_process AS p
        WHERE EXISTS (SELECT 1 FROM p_kernel WHERE process = p.process AND launches > 0)),
    rows_until_ns = (SELECT min(rows_until_ns) FROM source.traced_processes),
    (due_launches, untimed_launches) = (
        SELECT sum(launches), sum(launches - timed_launches)
        FROM p_kernel JOIN p_process USING (process)
        WHERE launches > 0 AND gpu_timing IN ('full', 'partial'))
WHERE run = (SELECT run FROM c_newest);

INSERT INTO c_failure
SELECT (SELECT run FROM c_newest), kind, kernel, call, result, sum(count), min(is_complete), CASE
    WHEN kind = 'fault' THEN 0
    WHEN kind = 'copy' THEN (SELECT total(count) FROM c_copied)
    WHEN call NOT NULL THEN (SELECT total(count) FROM c_called WHERE name = call)
    ELSE (SELECT total(launches) FROM source.kernels AS k WHERE k.kernel = f.kernel) END
FROM p_failure AS f WHERE kind IN ('launch', 'copy', 'fault') GROUP BY kernel, call, result;

-- @compare_forget_work() -> script
DROP TABLE c_span;
DROP TABLE c_lane;
DROP TABLE c_edge;
DROP TABLE c_rows;
DROP TABLE c_launched;
DROP TABLE c_called;
DROP TABLE c_copied;
