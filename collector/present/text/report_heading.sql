-- `setting` is the drivers and the loading mode, each after a comma. A start may begin before
-- any traced process, in a front end.
-- @text_run() -> one(command text, duration_ns, devices text, setting text)
SELECT (SELECT command FROM processes ORDER BY start_ns LIMIT 1) AS command,
    max(start_ns + duration_ns) - min(0, coalesce((SELECT start_ns FROM starts), 0)) AS duration_ns,
    (SELECT group_concat(DISTINCT value) FROM meta WHERE key GLOB 'device_*') AS devices,
    coalesce((SELECT group_concat(name, '') FROM (
        SELECT DISTINCT ', ' || CASE key WHEN 'cuda_driver_version'
            THEN 'CUDA ' || value || ' driver' ELSE value END AS name
        FROM meta WHERE key = 'cuda_driver_version' OR key GLOB 'platform_*')), '')
    || coalesce((SELECT ', ' || value || ' loading' FROM meta WHERE key = 'module_loading'), '')
        AS setting
FROM traced_processes;

-- Work that was lost comes before calls that may have been probes. Any process that stopped
-- counting may have had the same failure later.
-- @text_failures() -> rows(kernel text, call text, result, count, processes, process,
--     is_lower_bound)
SELECT kernel, call, result, sum(count) AS count, count(DISTINCT process) AS processes,
    min(process) AS process,
    EXISTS (SELECT 1 FROM p_process WHERE failures_missed) AS is_lower_bound
FROM p_failure WHERE kind != 'answer' GROUP BY kernel, call, result
ORDER BY kind = 'other', count DESC, kernel, call, result;

-- Each warning, with the number of processes that it is about and the first of them.
-- @text_warnings(input text, is_of_rows) -> rows(warning text, processes, process)
WITH warned(place, process, warning) AS (
    SELECT 1, process, CASE WHEN lost_records IS NULL THEN 'An unknown number of records were lost'
        ELSE printf('%,d records were lost', lost_records) END
        || ', so counts and totals may be too low.'
    FROM p_process WHERE lost_records > 0 OR (lost_records IS NULL AND finished)
    UNION ALL
    SELECT 2, process,
        'The trace is unfinished. If its program has ended, run: accspy recover ' || :input
    FROM p_process WHERE NOT finished
    UNION ALL
    SELECT 3, process, 'The program ' || coalesce('ended with ' || ending, 'did not exit normally')
        || CASE WHEN NOT complete AND lost_records = 0
            THEN ', so its last device times may be missing.' ELSE '.' END
    FROM p_process WHERE finished AND (NOT complete AND lost_records = 0 OR ending != 'exit 0')
    UNION ALL
    SELECT 3, process, 'The command ended with ' || value || '.'
    FROM meta WHERE key = 'command_ending' AND value != 'exit 0'
        AND value NOT IN (SELECT ending FROM traced_processes WHERE ending NOT NULL)
    UNION ALL
    SELECT 3, process, 'A process that outlived the command is not in this trace.'
    FROM meta WHERE key = 'processes_left_out'
    UNION ALL
    SELECT 4, process, 'No device times' || CASE
            WHEN gpu_until_ns NOT NULL THEN printf(' after %.3f s', gpu_until_ns / 1e9)
            WHEN gpu_timing = 'partial' THEN ' for one of its APIs'
            ELSE '' END
        || ': ' || coalesce(gpu_timing_note, 'unknown')
        || '. Host times are unaffected, but JIT work may be counted as module_load.'
    FROM traced_processes WHERE gpu_timing NOT IN ('full', 'sampled')
    UNION ALL
    SELECT 4, process, 'Device times are from a sample of each kernel''s launches' || CASE
        WHEN process IN (SELECT process FROM meta WHERE key = 'cuda_driver_version')
        THEN ', and can hold a wait for another stream. Copies and graphs have none, and JIT work'
            || ' may be counted as module_load.'
        ELSE '. Copies have none.' END
    FROM traced_processes WHERE gpu_timing = 'sampled'
    UNION ALL
    SELECT 5, process, printf('%,d of %,d launches have no device time.',
        sum(launches - timed_launches), sum(launches))
    FROM p_process JOIN p_kernel USING (process) WHERE gpu_timing = 'full' AND finished
    GROUP BY process HAVING sum(launches - timed_launches) > 0
    UNION ALL
    SELECT 6, process, printf(
            'Rows for single calls stop at %.3f s, at the size set by ACCSPY_MAX_MB.',
            rows_until_ns / 1e9)
        || CASE WHEN :is_of_rows THEN '' ELSE ' This report is for the whole run.' END
    FROM traced_processes WHERE rows_until_ns NOT NULL
    UNION ALL
    SELECT 7, process, substr(key, length('untraced_') + 1) || ' was not traced: ' || value || '.'
    FROM meta WHERE key GLOB 'untraced_*'
    UNION ALL
    SELECT 8, process, printf('At least %,d NVTX ranges came too fast, and were dropped.', value + 0)
    FROM meta WHERE key = 'dropped_ranges'
    UNION ALL
    SELECT 9, process, 'Host time in native code can''t be named, as the system refuses'
        || ' perf_event_open. accspy doctor says how to allow it.'
    FROM p_process WHERE sampling_refused
    UNION ALL
    SELECT 10, process, 'accspy can''t read the frames of this Python ' || value || ', so the lines of'
        || ' scripts, and causes such as imports, are missing. It reads CPython 3.10 to 3.15.'
    FROM meta WHERE key = 'python_unreadable'
)
SELECT coalesce(warning, 'unknown') AS warning, count(*) AS processes, min(process) AS process
FROM warned GROUP BY place, warning ORDER BY place, min(process);
