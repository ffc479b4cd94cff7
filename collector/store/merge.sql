-- The statements that copy a trace are built from the schema itself.

-- t_owner has, for each table, an expression for the process of a row, by the shortest chain of
-- references. Stacks and names belong to none.
--
-- t_copier has the start of the statement that copies each table, in which {shift} is how far the
-- clock moves, and $TABLE how far that table's ids do. `condition` picks the rows, and is NULL for
-- none. If the start that the report tells of is in an input, its `late` tables are then copied whole.
-- @merge_prepare() -> script
CREATE TEMP TABLE t_owner AS WITH RECURSIVE
link AS (
    SELECT t.name, k."from" AS via, k."table" AS parent
    FROM main.sqlite_master AS t, pragma_foreign_key_list(t.name, 'main') AS k
    WHERE t.type = 'table'
), chain(name, owner, length) AS (
    SELECT 't_process', 't_process.id', 0
    UNION ALL
    SELECT link.name, CASE length WHEN 0 THEN link.name || '.' || via
        ELSE printf('(SELECT %s FROM source.%s WHERE %s.id = %s.%s)',
            owner, parent, parent, link.name, via) END, length + 1
    FROM chain JOIN link ON parent = chain.name WHERE length < 3
)
SELECT name, owner, min(length) FROM chain GROUP BY name;

CREATE TEMP TABLE t_copier AS
SELECT t.name, owner, '1' AS condition, 0 AS is_late, 'INTO main.' || t.name || ' SELECT ' || (
    SELECT group_concat(expression, ', ') FROM (
        SELECT t.name || '."' || c.name || '"' || CASE
            WHEN c.name = 'id' OR k."table" NOT NULL THEN ' + $' || coalesce(k."table", t.name)
            WHEN c.name = 'start_ns' OR c.name GLOB '*_until_ns' THEN ' + {shift}'
            ELSE '' END AS expression
        FROM pragma_table_info(t.name, 'main') AS c
        LEFT JOIN pragma_foreign_key_list(t.name, 'main') AS k ON k."from" = c.name
        ORDER BY c.cid)
    ) || ' FROM source.' || t.name AS sql
FROM main.sqlite_master AS t LEFT JOIN t_owner USING (name) WHERE t.type = 'table';

-- A summary keeps no single events, and only the stacks that the rest refers to. It is never
-- analysed.
-- @merge_only_summaries() -> script
DELETE FROM t_copier
WHERE name IN ('t_launch', 't_copy', 't_call', 't_sample', 't_sketch', 't_symbol', 't_look',
    't_awaited', 't_held');

UPDATE t_copier SET condition = CASE name
    WHEN 't_stack' THEN 'id IN (' || (
        SELECT group_concat(printf('SELECT %s FROM source.%s', k."from", c.name), ' UNION ALL ')
        FROM t_copier AS c, pragma_foreign_key_list(c.name, 'main') AS k
        WHERE k."table" = 't_stack' AND owner NOT NULL) || ')'
    WHEN 't_location' THEN
        'id IN (SELECT location - $t_location FROM main.t_frame WHERE stack > $t_stack)'
    ELSE 'stack IN (SELECT id - $t_stack FROM main.t_stack WHERE id > $t_stack)' END
WHERE name IN ('t_stack', 't_frame', 't_role', 't_location');

-- Of a summary, this keeps what the usual text of a report reads. The tables that it leaves out are
-- dropped, so that a query which needs one fails. Only findings get their stacks at once, as they
-- are matched by their sites.
-- @merge_only_brief() -> script
DROP TABLE t_bin;
DROP TABLE t_device_fault;
DROP TABLE t_host_call;
DROP TABLE t_jit;
DROP TABLE t_lane;
DROP TABLE t_range;
DROP TABLE t_thread;
DROP TABLE t_warm_evidence;
DROP INDEX t_cold_cost_by_module;
DELETE FROM t_copier WHERE name NOT IN (SELECT name FROM main.sqlite_master);

UPDATE t_copier SET is_late = 1
WHERE name IN ('t_stack', 't_frame', 't_role', 't_location', 't_start_part', 't_milestone',
    't_start_fix');

UPDATE t_copier SET condition = CASE
    WHEN name = 't_stack' THEN 'id IN (SELECT stack FROM source.t_finding)'
    WHEN name = 't_phase' THEN 'kind = ''first_replay'''
    WHEN name = 't_name' THEN 'id IN (SELECT call FROM source.t_failure_total)'
    WHEN is_late AND owner NOT NULL THEN NULL
    ELSE condition END;

-- Where the other stacks are. An input has those above its stack_shift.
CREATE TEMP TABLE t_unread (stack_shift INTEGER PRIMARY KEY, location_shift, path);

-- A report reads the views about ranks several times, so they are worked out once. Those that read
-- t_peer_cost only add its rows up, or look for a finding's stack among them, so sums serve as well.
-- @merge_sum_up_brief() -> script
PRAGMA main.cache_size = -65536;

CREATE TABLE t_peer_stored AS SELECT * FROM t_peer;
DROP VIEW t_peer;
CREATE VIEW t_peer AS SELECT * FROM t_peer_stored;

CREATE TABLE t_peer_sum AS
SELECT process, sum(wall_ns) AS wall_ns, subject, module,
    CASE WHEN stack IN (SELECT stack FROM t_finding) THEN stack END AS stack, cause
FROM t_peer_cost GROUP BY 1, 3, 4, 5, 6;
DROP VIEW t_peer_cost;
CREATE VIEW t_peer_cost AS SELECT * FROM t_peer_sum;

CREATE TABLE t_rank_kernel AS SELECT * FROM rank_kernels;
DROP VIEW rank_kernels;
CREATE VIEW rank_kernels AS SELECT * FROM t_rank_kernel;

-- `whole` is for an input that is taken whole, with one shift. Frames are picked by the stacks that
-- were copied, and locations by the frames.
-- @merge_copiers(is_late) -> rows(whole text, by_process text)
WITH chosen AS (
    SELECT name, owner, CASE WHEN :is_late THEN 'INSERT OR IGNORE ' || sql || ' WHERE 1'
            ELSE 'INSERT ' || sql || ' WHERE ' || condition END AS sql,
        ' FROM t_planned WHERE input = $input AND old_process = ' || owner || ')' AS planned
    FROM t_copier WHERE CASE WHEN :is_late THEN is_late ELSE condition NOT NULL END
)
SELECT replace(sql, '{shift}', '$shift') AS whole,
    coalesce(replace(sql, '{shift}', '(SELECT shift_ns' || planned) || ' AND (SELECT kept' || planned,
        sql) AS by_process
FROM chosen ORDER BY name != 't_stack', name = 't_location';

-- The tables with ids, each with an expression for how far the next input's move. Stacks and names
-- keep their numbers, whichever of them are copied.
-- @merge_numbered_tables() -> rows(name text, next_shift text)
SELECT t.name, CASE WHEN owner IS NULL
    THEN printf('$%s + (SELECT coalesce(max(id), 0) FROM source.%s)', t.name, t.name)
    ELSE printf('(SELECT coalesce(max(id), 0) FROM main.%s)', t.name) END AS next_shift
FROM t_copier AS t, pragma_table_info(t.name, 'main') AS c WHERE c.name = 'id';

-- @merge_start_process() -> value
SELECT process FROM t_chosen_start;

-- An input with no stacks gives way to the next.
-- @merge_note_unread(stack_shift, location_shift, path text)
REPLACE INTO t_unread VALUES (:stack_shift, :location_shift, :path);
