-- A damaged page is otherwise noticed only if some query happens to read it.
-- @gate_is_damaged() -> value
SELECT quick_check != 'ok' FROM pragma_quick_check;

-- @gate_is_finished() -> value
SELECT min(finished) FROM p_process;

-- With no ending stored, `complete` still says that exit() was called.
-- @gate_bad_endings() -> rows(pid, command text, ending text)
SELECT pid, command, ending FROM traced_processes AS p
WHERE CASE WHEN ending IS NULL THEN NOT complete AND lost_records = 0 ELSE ending != 'exit 0' END
    AND NOT EXISTS (SELECT 1 FROM meta WHERE process = p.process AND key = 'stopped_by')
ORDER BY start_ns + duration_ns;

-- The command may be a shell or a front end, which has no row of its own.
-- @gate_bad_commands() -> rows(ending text)
SELECT DISTINCT value AS ending FROM meta AS m
WHERE key = 'command_ending' AND value != 'exit 0'
    AND NOT EXISTS (SELECT 1 FROM meta WHERE process = m.process AND key = 'stopped_by')
    AND value NOT IN (SELECT ending FROM traced_processes WHERE ending NOT NULL);

-- Work that fails pays for no compile or load, and a fault ends all work in its context. Rare
-- failures and probes are left out. A fault makes every later call fail, so three are enough to name.
-- @gate_failed_work() -> rows(kernel text, call text, result, count, is_complete)
WITH counted AS (
    SELECT *, CASE
        WHEN kind = 'fault' THEN 0
        WHEN kind = 'copy' THEN (SELECT total(copies) FROM copy_totals WHERE process = f.process)
        WHEN call NOT NULL THEN (
            SELECT count(*) FROM calls WHERE process = f.process AND name = f.call AND result = 0)
        ELSE (SELECT total(launches) FROM p_kernel WHERE process = f.process AND name IS f.kernel)
        END AS succeeded
    FROM p_failure AS f WHERE kind IN ('launch', 'copy', 'fault')
)
SELECT kernel, call, result, sum(count) AS count, min(is_complete) AS is_complete FROM counted AS f
WHERE kind = 'fault' OR count * 100 > succeeded AND (count > 3 OR count * 10 > succeeded
    AND count * 10 > (SELECT total(launches) FROM p_kernel WHERE process = f.process))
GROUP BY kernel, call, result ORDER BY 4 DESC, kernel, call, result LIMIT 3;

-- Without CUPTI, the kernels of a graph show only as the call that launched it.
-- @gate_coverage() -> one(lost_records, lacks_process, has_device_work)
SELECT (SELECT max(lost_records IS NOT 0) FROM traced_processes) AS lost_records,
    EXISTS (SELECT 1 FROM meta WHERE key = 'processes_left_out') AS lacks_process,
    CASE WHEN EXISTS (SELECT 1 FROM kernels) OR EXISTS (SELECT 1 FROM copy_totals) THEN 1
        ELSE EXISTS (SELECT 1 FROM calls WHERE name = 'cuGraphLaunch' AND result = 0) END
        AS has_device_work;
