-- @plan_create() -> script
CREATE TEMP TABLE t_given (input, old_process, pid, started_unix_ns, start_ns, finished,
    duration_ns, monotonic_ns, sync_error_ns, host, boot_id);
CREATE TEMP TABLE t_planned (input INTEGER, old_process INTEGER, kept, shift_ns,
    PRIMARY KEY (input, old_process)) WITHOUT ROWID;

-- This reads a trace of any format.
-- @plan_processes() -> rows(id, pid, started_unix_ns, start_ns, finished, duration_ns,
--     monotonic_ns, sync_error_ns, host text, boot_id text)
SELECT id, pid, started_unix_ns, start_ns, finished, duration_ns, monotonic_ns, sync_error_ns,
    host, boot_id
FROM t_process LEFT JOIN t_clock ON process = id;

-- @plan_add(input, process, pid, started_unix_ns, start_ns, finished, duration_ns, monotonic_ns,
--     sync_error_ns, host text, boot_id text)
INSERT INTO t_given VALUES (:input, :process, :pid, :started_unix_ns, :start_ns, :finished,
    :duration_ns, :monotonic_ns, :sync_error_ns, :host, :boot_id);

-- Of two copies of a process, the one that got further is kept.
--
-- The time of day can be stepped, so processes that share a monotonic clock are spaced by that. The
-- one among them that knew the time of day best places them all. Nothing here depends on an earlier
-- merge, so merging in stages gives the same times as merging at once.
-- @plan_settle() -> script
WITH chosen AS (
    SELECT *, row_number() OVER (PARTITION BY host, pid, started_unix_ns
        ORDER BY finished DESC, duration_ns DESC, input) = 1 AS kept
    FROM t_given
), placed AS (
    SELECT *, CASE WHEN host IS NULL OR boot_id IS NULL THEN started_unix_ns
        ELSE monotonic_ns + first_value(started_unix_ns - monotonic_ns) OVER (
            PARTITION BY host, boot_id ORDER BY sync_error_ns NULLS LAST, monotonic_ns, pid)
        END AS at_ns
    FROM chosen
)
INSERT INTO t_planned
SELECT input, old_process, kept, at_ns - min(at_ns) FILTER (WHERE kept) OVER () - start_ns
FROM placed;

-- `shift_ns` is NULL unless the input is taken whole, with one shift.
-- @plan_of_input(input) -> one(is_needed, shift_ns)
SELECT max(kept) AS is_needed,
    CASE WHEN min(kept) AND min(shift_ns) = max(shift_ns) THEN min(shift_ns) END AS shift_ns
FROM t_planned WHERE input = :input;

-- @plan_repeat_count() -> value
SELECT count(*) FROM t_planned WHERE NOT kept;
