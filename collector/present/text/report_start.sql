-- @text_start() -> one(process, waited_ns, idle_ns, ends_at text)
SELECT process, waited_ns, idle_ns, ends_at FROM starts;

-- The path has many rows but few stacks, and a site is slow to find. Only the causes that say
-- nothing of what the program was doing are told apart by `site`.
-- @text_store_start_parts() -> script
CREATE TEMP TABLE IF NOT EXISTS r_start_part AS
WITH summed AS (
    SELECT process, cause, subject, package, stack, sum(duration_ns) AS ns, sum(bytes) AS bytes,
        sum(disk_bytes) AS disk_bytes
    FROM startup WHERE cause != 'idle' GROUP BY process, cause, subject, package, stack
)
SELECT *, CASE WHEN cause IN ('host_work', 'sleep', 'network', 'unexplained')
    THEN (SELECT quote(function) || quote(file) || quote(line) || quote(object)
        FROM sites WHERE stack = s.stack) END AS site
FROM summed AS s;

-- @text_milestones() -> rows(name text, ns)
SELECT replace(name, '_', ' ') AS name, min(at_ns) - (SELECT start_ns FROM starts) AS ns
FROM milestones WHERE name != 'exec' GROUP BY name ORDER BY ns, name;

-- @text_start_causes() -> rows(cause text, ns, bytes)
SELECT cause, sum(ns) AS ns, sum(bytes) AS bytes
FROM r_start_part GROUP BY cause ORDER BY 2 DESC, cause;

-- With max(), the stack is that of the largest row. A subject that is its site's function is NULL.
-- What has no name is listed where it is the largest, or a small part would stand for the whole. An
-- upload's whole has words of its own.
-- @text_start_subjects(cause text) -> rows(subject text, stack, ns, bytes, disk_bytes)
WITH summed AS (
    SELECT subject, site, stack, max(ns), sum(ns) AS all_ns, sum(bytes) AS bytes,
        sum(disk_bytes) AS disk_bytes
    FROM r_start_part WHERE cause = :cause GROUP BY subject, site
)
SELECT CASE WHEN site IS NULL THEN coalesce(subject, 'unknown')
        WHEN subject IS NOT (SELECT function FROM sites WHERE stack = s.stack)
        THEN subject END AS subject,
    CASE WHEN site NOT NULL THEN stack END AS stack, all_ns AS ns, bytes, disk_bytes
FROM summed AS s
WHERE coalesce(s.subject, site) NOT NULL OR (:cause != 'upload'
    AND all_ns > (SELECT max(all_ns) FROM summed WHERE coalesce(subject, site) NOT NULL))
ORDER BY all_ns DESC, s.subject, site LIMIT 8;

-- @text_start_processes() -> rows(process, ns, command text, later)
SELECT process, ns,
    iif(command GLOB '* --multiprocessing-fork', 'multiprocessing',
        coalesce(command, program, 'unknown')) AS command,
    count(*) OVER () - row_number() OVER (ORDER BY ns DESC, process) AS later
FROM (SELECT process, sum(ns) AS ns FROM r_start_part GROUP BY process)
LEFT JOIN process_tree USING (process) ORDER BY later DESC;

-- @text_start_packages() -> rows(package text, ns)
SELECT package, sum(ns) AS ns FROM r_start_part WHERE package NOT NULL
GROUP BY package ORDER BY 2 DESC, package;

-- Of the user's lines that led to a package, the one beneath which most time passed. This is not
-- always the stack's site, as a package of the user's own has lines that come before it.
-- @text_start_importer(package text) -> one(file text, line)
WITH stacks AS (
    SELECT stack, sum(ns) AS ns, (
        SELECT max(depth) FROM frames
        WHERE stack = p.stack AND (instr('/' || file, '/' || :package || '.py')
                OR instr('/' || file, '/' || :package || '/'))
            AND depth < (
                SELECT max(depth) FROM frames WHERE stack = p.stack AND file GLOB '*importlib*')
    ) AS inside
    FROM r_start_part AS p WHERE package = :package GROUP BY stack
), importers AS (
    SELECT ns, file, line, min(depth) FROM stacks CROSS JOIN frames USING (stack)
    WHERE role = 'user' AND line NOT NULL AND depth > coalesce(inside, -1) GROUP BY stack
)
SELECT file, line FROM importers GROUP BY file, line ORDER BY sum(ns) DESC, file, line LIMIT 1;

-- How long the device takes to copy so many bytes, going by the copies that were timed.
-- @text_upload_ns(bytes) -> value
SELECT CAST(:bytes * total(gpu_ns) / sum(gpu_timed_bytes) AS INTEGER)
FROM copy_totals WHERE direction = 'h2d';

-- @text_start_unexplained_ns() -> value
SELECT coalesce(sum(ns), 0) FROM r_start_part WHERE cause = 'unexplained';
