-- These read the trace of one of tune's runs.

-- The profiler's own work is left out, as a run under the plan has none.
-- Importing is what passes for a package in Python's machinery, and not the driver's calls there.
-- @trial_read_times() -> one(start_ns, is_fixed, importing_ns, steady_ns)
SELECT waited_ns - (SELECT total(duration_ns) FROM startup WHERE cause = 'profiler') AS start_ns,
    ends_at = 'time' AND NOT idle_ns AS is_fixed, (
    SELECT total(duration_ns) FROM startup
    WHERE cause IN ('import', 'bytecode_compile')
        OR (package NOT NULL AND cause IN ('library_load', 'file_read'))
) AS importing_ns, (SELECT steady_ns FROM loops WHERE process = s.process) AS steady_ns
FROM starts AS s;

-- Loops are numbered from 1, in an order that another run has too. This gives the number of the
-- loop that the start leads to, or 0 if only a watched run has its passes, as they are ranges.
-- @trial_find_loop() -> value
SELECT coalesce(max(number), 0) FROM (
    SELECT process, range_name, row_number() OVER (ORDER BY rank, started_unix_ns) AS number
    FROM loops JOIN processes USING (process)
) JOIN starts USING (process)
WHERE range_name IS NULL;

-- @trial_steady_ns(number) -> value
SELECT (SELECT steady_ns FROM loops JOIN processes USING (process)
        ORDER BY rank, started_unix_ns LIMIT 1 OFFSET :number - 1);

-- @trial_read_setting() -> one(command text, device text, driver text)
SELECT coalesce((SELECT command FROM process_tree ORDER BY start_ns LIMIT 1),
        (SELECT command FROM processes LIMIT 1)) AS command,
    (SELECT name FROM devices WHERE name NOT NULL ORDER BY process, device LIMIT 1) AS device,
    (SELECT value FROM meta WHERE key IN ('cuda_driver_release', 'cuda_driver_version')
     ORDER BY key LIMIT 1) AS driver;

-- `causes` has a space before and after each.
-- @trial_spent_ns(causes text, subject text) -> value
SELECT total(duration_ns) FROM startup
WHERE instr(:causes, ' ' || cause || ' ') AND coalesce(subject, '') GLOB :subject;

-- @trial_has_kernel(pattern text) -> value
SELECT EXISTS (SELECT 1 FROM kernels WHERE kernel GLOB :pattern);
