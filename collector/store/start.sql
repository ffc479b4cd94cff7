-- What the analysis of the start reads and writes. Only a damaged trace has times beyond 1e18,
-- which would overflow.

-- @start_watches() -> rows(id, process, start_ns, until_ns, is_of_command)
SELECT id, process, start_ns, seen_until_ns AS until_ns, is_of_command FROM t_watch
WHERE abs(start_ns / 2) < 1e17 AND abs(seen_until_ns / 2) < 1e17 ORDER BY id;

-- A watch that a process began itself stands for that one only, so that a merge changes nothing.
-- @start_members(watch) -> rows(id, parent, pid, start_ns, end_ns, program text, is_fork,
--     python_minor, writes_bytecode, process, loaded_ns)
SELECT m.id, parent, m.pid, m.start_ns, m.seen_until_ns AS end_ns, program, is_fork, python_minor,
    writes_bytecode, p.id AS process, p.start_ns AS loaded_ns
FROM t_member AS m JOIN t_watch AS w ON w.id = m.watch
LEFT JOIN (SELECT member, min(process) AS process FROM t_traced_member GROUP BY member) AS t
    ON t.member = m.id AND (is_of_command OR t.process = w.process)
LEFT JOIN t_process AS p ON p.id = t.process
WHERE m.watch = :watch AND abs(m.start_ns / 2) < 1e17 AND abs(m.seen_until_ns / 2) < 1e17
ORDER BY m.id;

-- @start_looks(first_member, last_member) -> rows(member, tid, start_ns, end_ns, looks, lag_ns,
--     state text, step text, package text, file text, stack, kernel_ns, read_bytes, disk_bytes,
--     writes, awaited, timed_out)
SELECT member, tid, start_ns, start_ns + duration_ns AS end_ns, looks, lag_ns, state, step, package,
    file, stack, kernel_ns, read_bytes, disk_bytes, writes, awaited, timed_out
FROM t_look
WHERE member BETWEEN :first_member AND :last_member AND abs(start_ns / 2) < 1e17
    AND duration_ns BETWEEN 1 AND 1e17 AND lag_ns BETWEEN 0 AND 1e17
    AND kernel_ns BETWEEN 0 AND 1e15 AND read_bytes BETWEEN 0 AND 1e15
    AND disk_bytes BETWEEN 0 AND 1e15
ORDER BY member, tid, start_ns;

-- @start_awaited(watch) -> rows(awaited, far_end, kind text)
SELECT awaited, far_end, kind FROM t_awaited WHERE watch = :watch ORDER BY awaited;

-- @start_held(first_member, last_member) -> rows(own_end, member, far_end, kind text, start_ns)
SELECT own_end, member, far_end, kind, start_ns FROM t_held
WHERE member BETWEEN :first_member AND :last_member ORDER BY own_end, rowid;

-- @start_process(process) -> one(first_call_ns, end_ns, is_rank, works, first_pass_ns,
--     first_result_ns, steady_ns, steady_from)
SELECT p.start_ns + before_ns AS first_call_ns, p.start_ns + p.duration_ns AS end_ns,
    rank NOT NULL AS is_rank,
    EXISTS (SELECT 1 FROM t_kernel WHERE process = p.id AND launches > 0)
        OR id IN (SELECT process FROM t_copy_total WHERE copies > 0) AS works,
    first.start_ns AS first_pass_ns, first.start_ns + first.duration_ns AS first_result_ns,
    steady.start_ns AS steady_ns, steady_from
FROM t_process AS p LEFT JOIN t_loop AS l ON l.process = id
LEFT JOIN t_pass AS first ON first.process = id AND first.iteration = 1
LEFT JOIN t_pass AS steady ON steady.process = id AND steady.iteration = steady_from
WHERE id = :process;

-- @start_device_end_ns(first_launch, end_launch, first_copy, end_copy) -> value
SELECT max(start_ns + gpu_delay_ns + gpu_ns) FROM (
    SELECT start_ns, gpu_delay_ns, gpu_ns FROM t_launch WHERE id >= :first_launch AND id < :end_launch
    UNION ALL
    SELECT start_ns, gpu_delay_ns, gpu_ns FROM t_copy WHERE id >= :first_copy AND id < :end_copy);

-- @start_range(process, name text) -> one(tid, end_ns)
SELECT tid, start_ns + duration_ns AS end_ns FROM t_range
WHERE process = :process AND name = :name AND duration_ns NOT NULL ORDER BY 2 LIMIT 1;

-- The watcher names host code better than these two causes do.
-- @start_costs(process) -> rows(tid, start_ns, end_ns, cause text, subject text, evidence text,
--     is_inferred, stack)
SELECT tid, start_ns, start_ns + duration_ns AS end_ns, cause,
    coalesce(subject, (SELECT name FROM t_kernel WHERE id = c.kernel),
        (SELECT object FROM t_module WHERE id = c.module)) AS subject,
    evidence, basis = 'inferred' AS is_inferred, stack
FROM t_cold_cost AS c WHERE process = :process AND cause NOT IN ('host_work', 'unexplained')
ORDER BY start_ns;

-- @start_host_costs(process) -> rows(start_ns, end_ns)
SELECT start_ns, start_ns + duration_ns AS end_ns FROM t_cold_cost
WHERE process = :process AND cause IN ('host_work', 'unexplained');

-- @start_loop(process) -> one(passes, steady_from, steady_ns, between_ns)
SELECT passes, steady_from, steady_ns, between_ns FROM t_loop
WHERE process = :process AND steady_from NOT NULL AND steady_ns BETWEEN 0 AND 1e17
    AND between_ns BETWEEN 0 AND 1e17;

-- The first few times between two steady passes.
-- @start_gaps(process, until_ns, most) -> rows(start_ns, end_ns)
SELECT a.start_ns + a.duration_ns AS start_ns, b.start_ns AS end_ns
FROM t_pass AS a JOIN t_pass AS b ON b.process = a.process AND b.iteration = a.iteration + 1
WHERE a.process = :process AND a.steady AND b.steady AND b.start_ns <= :until_ns
    AND a.start_ns + a.duration_ns BETWEEN -1e17 AND b.start_ns - 1
ORDER BY a.iteration LIMIT :most;

-- @start_add_between(process, cost_ns, evidence text, advice text, stack, iteration)
INSERT INTO t_finding (process, rule, cost_ns, evidence, advice, effect, stack, iteration)
VALUES (:process, 'between_passes', :cost_ns, :evidence, :advice, 'at_stake', :stack, :iteration);

-- @start_forget() -> script
DELETE FROM t_finding WHERE rule = 'between_passes';
DELETE FROM t_start_fix;
DELETE FROM t_start_part;
DELETE FROM t_milestone;
DELETE FROM t_start;

-- @start_add(process, watch, start_ns, duration_ns, idle_ns, ends_at text, has_loop, is_rank)
INSERT INTO t_start
VALUES (NULL, :process, :watch, :start_ns, :duration_ns, :idle_ns, :ends_at, :has_loop, :is_rank);

-- @start_add_milestone(start, member, name text, at_ns, found_from text)
INSERT INTO t_milestone VALUES (:start, :member, :name, :at_ns, :found_from);

-- @start_add_part(start, member, tid, start_ns, duration_ns, cause text, subject text, package text,
--     is_inferred, evidence text, stack, bytes, disk_bytes)
INSERT INTO t_start_part VALUES (:start, :member, :tid, :start_ns, :duration_ns, :cause, :subject,
    :package, CASE WHEN :is_inferred THEN 'inferred' ELSE 'measured' END, :evidence, :stack, :bytes,
    :disk_bytes);

-- @start_add_fix(start, cause text, subject text, cost_ns, saves_ns, evidence text, advice text,
--     stack)
INSERT INTO t_start_fix
VALUES (:start, :cause, :subject, :cost_ns, :saves_ns, :evidence, :advice, :stack);

-- A fix that only moves a cost earlier doesn't shorten the start. Of the others, no more counts
-- than the start has of that cause, less the parts whose subject has a fix of its own. Processes
-- that need the same fix share it.
--
-- What a tuner's fix saves is unknown if it mostly built its candidates, as one is still needed.
-- @start_add_cold_fixes(start, least_ns)
WITH paid AS (
    SELECT cause, subject, sum(duration_ns) AS ns FROM t_start_part WHERE start = :start
    GROUP BY cause, subject
), found AS (
    SELECT rule, subject, max(cost_ns) AS cost_ns, evidence, advice, stack, effect FROM t_finding
    WHERE (effect = 'removes' OR effect = 'moves' AND rule = 'autotune') AND advice NOT NULL
    AND coalesce(iteration, 1) = 1 AND process IN (
        SELECT process FROM t_start WHERE id = :start
        UNION SELECT process FROM t_traced_member
        WHERE watch IN (SELECT watch FROM t_start JOIN t_watch AS w ON w.id = watch
                WHERE t_start.id = :start AND is_of_command)
            AND member IN (SELECT member FROM t_start_part WHERE start = :start))
    GROUP BY rule, subject, advice
), capped AS (
    SELECT found.*, (SELECT sum(ns) FROM paid WHERE cause = rule) AS cause_ns,
        min(cost_ns, (SELECT coalesce(sum(ns), 0) FROM paid WHERE cause = rule
            AND (paid.subject IS found.subject OR NOT EXISTS (SELECT 1 FROM found AS other
                WHERE other.rule = cause AND other.subject = paid.subject)))) AS own_ns
    FROM found WHERE effect = 'removes'
), tuned AS (
    SELECT *, min(cost_ns, (
        SELECT sum(ns) FROM paid WHERE cause IN ('autotune', 'runtime_compile'))) AS own_ns
    FROM found WHERE effect = 'moves'
), shared AS (
    SELECT *, min(own_ns, cause_ns - coalesce(sum(own_ns) OVER (PARTITION BY rule
        ORDER BY own_ns DESC, subject, advice
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)) AS saves_ns
    FROM capped
)
INSERT INTO t_start_fix SELECT :start, rule, subject, saves_ns, saves_ns, evidence, advice, stack
FROM shared WHERE saves_ns >= :least_ns
UNION ALL
SELECT :start, rule, subject, own_ns, NULL, evidence, advice, stack
FROM tuned WHERE own_ns >= :least_ns;
