-- @compare_find_warnings()
WITH listed AS (
    SELECT what, side, group_concat(value, ' and ') AS list
    FROM (SELECT DISTINCT * FROM c_fact ORDER BY value) GROUP BY what, side
)
INSERT INTO warnings
SELECT printf('The %s differs: %s before, and %s after.', a.what, a.list, b.list)
FROM listed AS a JOIN listed AS b USING (what) WHERE a.side < b.side AND a.list != b.list;

-- @compare_add_kernel(before text, after text, measure text, launches, before_ns, after_ns,
--     ratio real, low real, high real, verdict text, differences text, gated, failed)
INSERT INTO kernels VALUES (
    :before, :after, :measure, :launches, :before_ns, :after_ns, :ratio, :low, :high, :verdict,
    :differences, :gated, :failed
);

-- @compare_totals() -> rows(is_cause, name text)
SELECT kind = 'cause' AS is_cause, name FROM c_total WHERE ns NOT NULL
GROUP BY kind, name ORDER BY max(ns) DESC;

-- A run that lacks a cause paid nothing for it. One that lacks a loop says nothing of its passes.
-- @compare_total_times(is_cause, name text) -> rows(side, ns real)
SELECT side, ns FROM c_run AS r
LEFT JOIN c_total AS t
    ON kind = CASE WHEN :is_cause THEN 'cause' ELSE 'pass' END AND name = :name AND t.run = r.run
WHERE :is_cause OR ns NOT NULL;

-- @compare_add_cause(name text, before_ns, after_ns, ratio real, low real, high real, verdict text)
INSERT INTO causes VALUES (:name, :before_ns, :after_ns, :ratio, :low, :high, :verdict);

-- @compare_add_pass(name text, before_ns, after_ns, ratio real, low real, high real, verdict text)
INSERT INTO passes VALUES (:name, :before_ns, :after_ns, :ratio, :low, :high, :verdict, 0);

-- @compare_add_work(before_ns, after_ns, ratio real, low real, high real, verdict text)
INSERT INTO work SELECT per, :before_ns, :after_ns, :ratio, :low, :high, :verdict, 0 FROM c_unit;

-- @compare_device_times() -> rows(side, ns real, down real, up real, is_unsure, on_cpu,
--     launches real)
SELECT side, ns, down, up, is_unsure, on_cpu, launches FROM c_device;

-- The part of a pass that the device doesn't explain is the host's, which differs more between
-- runs: it gets a further standard deviation of 10%.
-- @compare_steady_passes() -> rows(side, ns real, down real, up real, is_unsure)
SELECT side, steady_ns AS ns, below_ns * 1.0 * below_ns + host_ns * 0.04 * host_ns AS down,
    above_ns * 1.0 * above_ns + host_ns * 0.04 * host_ns AS up, later_passes < 2 AS is_unsure
FROM (
    SELECT l.*, r.side, max(steady_ns - coalesce(ns, 0) * (SELECT waits FROM c_unit), 0) AS host_ns
    FROM c_loop AS l JOIN c_run AS r USING (run) LEFT JOIN c_device USING (run)
);

-- The device time of each run's warm kernels and copies, paired or not. Copies share the host's
-- memory and bus, and are allowed to differ between runs by 15%.
-- @compare_sum_device_times() -> script
CREATE TABLE c_device AS
SELECT run, side, kernels_ns + copies_ns AS ns, copies_ns, bytes,
    down + 0.09 * copies_ns * copies_ns AS down, up + 0.09 * copies_ns * copies_ns AS up,
    unsure_ns > 0.2 * (kernels_ns + copies_ns) AS is_unsure, on_cpu, launches
FROM c_kernel_sum JOIN (SELECT run, side FROM c_run) USING (run) JOIN (
    SELECT run, bytes,
        CASE WHEN (SELECT min(times_all) FROM c_run) THEN gpu_ns ELSE host_ns END AS copies_ns
    FROM c_copies JOIN c_unit USING (per)
) USING (run);
