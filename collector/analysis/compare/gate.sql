-- The rows of `reasons`: what is slower, and what could not be judged. docs/compare.md has the rules.

-- @compare_set_gate(is_on, threshold real, start_is_on, start_threshold real)
INSERT INTO c_gate VALUES (:is_on, :threshold, :start_is_on, :start_threshold);

-- @compare_add_refusal(side text, why text)
INSERT INTO reasons (outcome, reason, side, detail) VALUES ('unsound', 'refused', :side, :why);

-- @compare_likely_rename() -> one(kernel text, after_kernel text)
SELECT kernel, after_kernel FROM reasons WHERE reason = 'unpaired' AND kernel NOT NULL;

-- @compare_suggest_mapping(mapping text)
UPDATE reasons SET detail = :mapping WHERE reason = 'unpaired';

-- @compare_status() -> value
SELECT status FROM ranked_reasons;

-- How many kernels failed, may have, and were judged only by their launch calls.
-- @compare_count_kernels() -> one(failed, doubtful, by_host)
SELECT total(failed) AS failed,
    total(NOT failed AND (ratio > 1 + threshold OR coalesce(ratio_low, ratio_high) IS NULL))
        AS doubtful,
    total(measure = 'host' AND ratio NOT NULL) AS by_host
FROM kernels, c_gate WHERE gated;

-- A share of the work under the threshold can't matter. With no gate, or a very strict one, it is 5%.
-- @compare_apply_rules() -> script
CREATE VIEW c_limit AS SELECT is_on, threshold, max(threshold, 0.05) AS trifle FROM c_gate;

CREATE TABLE c_side AS
SELECT side, avg(launches + graph_launches) AS launches,
    (SELECT total(gpu_ns) FROM c_mean WHERE side = r.side) AS gpu_ns,
    (SELECT total(weight_ns) FROM c_mean WHERE side = r.side) AS weight_ns
FROM c_run AS r GROUP BY side;

-- Failed work. It is harmless if the other side has it too, as often or in as large a share of its
-- attempts. So is a probe: under 1% of the attempts, or up to three that left no work undone.
CREATE TABLE c_failed AS
SELECT f.*, side, path,
    coalesce((SELECT before FROM c_mapped WHERE side = 1 AND after = kernel), kernel, call) AS subject
FROM c_failure AS f JOIN c_run USING (run);

INSERT INTO reasons (outcome, reason, side, kernel, call, result, count, detail)
SELECT CASE WHEN is_harmless THEN 'remark' ELSE 'unsound' END,
    CASE WHEN is_complete THEN 'failed' ELSE 'failed_at_least' END,
    side, kernel, call, result, max(count), path
FROM (
    SELECT *, EXISTS (
        SELECT 1 FROM c_failed AS o
        WHERE o.side != f.side AND o.subject IS f.subject AND o.result IS f.result
            AND (o.count >= 0.9 * f.count OR f.succeeded > 0 AND o.count * 1.0 / (o.count + o.succeeded)
                >= 0.9 * f.count / (f.count + f.succeeded))
    ) OR kind != 'fault' AND (count * 100 <= succeeded OR count <= 3 AND (
        count * 10 <= succeeded OR call IS NULL AND succeeded >= (
            SELECT total(launches) FROM c_mean WHERE side != f.side AND coalesce(pair, kernel) = subject)
    )) AS is_harmless
    FROM c_failed AS f
)
GROUP BY is_harmless, side, kernel, call, result ORDER BY side DESC, max(count) DESC;

-- Slower kernels, as one reason that names the one that lost most time.
INSERT INTO reasons (outcome, reason, kernel, after_kernel, before, after, ratio, count)
SELECT 'slower', 'kernel_' || measure, kernel, after_kernel, before_ns, after_ns,
    coalesce(ratio, ratio_low), count(*) OVER ()
FROM kernels, c_gate WHERE gated AND verdict = 'slower' AND (failed OR NOT is_on)
ORDER BY (after_ns - coalesce(before_ns, 0)) * 1.0 * launches DESC, kernel LIMIT 1;

-- With no marked loop, more launches of the same kernels may be only a longer run. The time must
-- have grown by more than they explain.
CREATE TABLE c_longer AS
SELECT CASE per WHEN 'pass' THEN 1 ELSE coalesce(
    (SELECT total(other_count * ns) / total(count * ns) FROM c_mean WHERE side = 0 AND pair NOT NULL),
    (SELECT total(count * side) / total(count * NOT side) FROM c_mean), 1) END AS times
FROM c_unit;

INSERT INTO reasons (outcome, reason, before, after, ratio)
SELECT 'slower', 'work_per_' || per, before_ns, after_ns, ratio FROM work, c_longer, c_gate
WHERE ratio_low > 1.01 * max(times, 1) AND ratio > (1 + threshold) * max(times, 1);

-- A loop that never waits runs ahead of the device, and its calls' time matters only beyond the
-- device's.
INSERT INTO reasons (outcome, reason, before, after, ratio)
SELECT 'slower', 'steady_pass', before_ns, after_ns, ratio FROM passes, c_unit, c_gate
WHERE pass = 'steady' AND per = 'pass' AND verdict = 'slower' AND ratio > 1 + threshold
    AND (waits OR after_ns > (1 + threshold) * (SELECT total(before_ns) FROM work));

UPDATE work SET failed = (SELECT is_on FROM c_gate)
WHERE 'work_per_' || per IN (SELECT reason FROM reasons);
UPDATE passes SET failed = (SELECT is_on FROM c_gate)
WHERE pass || '_pass' IN (SELECT reason FROM reasons);

-- A steady pass that waits for the device holds the time of whatever ran there, if it isn't too noisy.
-- One of a few microseconds always has a wide interval, but has no room for anything slow. Nor does
-- noise matter if the whole interval is under the threshold.
CREATE TABLE c_covered AS
SELECT waits AND EXISTS (SELECT 1 FROM passes WHERE pass = 'steady'
    AND (ratio_high <= max(3, 1 + threshold) OR ratio_high NOT NULL AND after_ns < 20000)
) AS by_pass
FROM c_unit, c_gate;

INSERT INTO reasons (outcome, reason)
SELECT 'blind', 'nothing' FROM c_covered
WHERE NOT by_pass AND NOT EXISTS (SELECT 1 FROM work WHERE ratio_high NOT NULL)
    AND NOT EXISTS (SELECT 1 FROM kernels WHERE gated AND coalesce(ratio_low, ratio_high) NOT NULL);

INSERT INTO reasons (outcome, reason, side, before, after)
SELECT 'blind', 'little_work', little.side, (SELECT launches FROM c_side WHERE side = 0),
    (SELECT launches FROM c_side WHERE side = 1)
FROM c_side AS little JOIN c_side AS much ON much.side != little.side
WHERE little.launches * 10 < much.launches AND little.gpu_ns * 10 <= much.gpu_ns;

-- Nearly all the work has gone, and no new kernel does it.
INSERT INTO reasons (outcome, reason, kernel, count)
SELECT 'blind', 'work_gone', kernel, count FROM (
    SELECT kernel, max(gpu_ns), count(*) AS count, total(gpu_ns) AS gone_ns
    FROM c_mean WHERE side = 0 AND pair IS NULL
), c_side
WHERE side = 0 AND gone_ns > 0.9 * gpu_ns
    AND NOT EXISTS (SELECT 1 FROM c_mean WHERE side = 1 AND pair IS NOT kernel);

INSERT INTO reasons (outcome, reason, ratio)
SELECT 'blind', 'more_launches', times FROM c_longer, c_gate WHERE times > max(1.25, 1 + threshold);

INSERT INTO reasons (outcome, reason, side, count, after, detail)
SELECT 'blind', 'times_missing', side, untimed_launches, due_launches, path FROM c_run
WHERE untimed_launches * 10 > due_launches ORDER BY side DESC, untimed_launches DESC LIMIT 1;

-- A launch call's time says nothing of the kernel's. One that is too short to sample takes under
-- 100 us, and may be too little of the work to matter.
INSERT INTO reasons (outcome, reason, kernel, count)
SELECT 'blind', 'untimed', kernel, count FROM (
    SELECT kernel, max(count), count(DISTINCT coalesce(pair, kernel)) AS count,
        min(too_short) AS are_short, total(count * side) * 100000 AS most_ns
    FROM c_mean WHERE count > 0 AND ns IS NULL AND NOT is_gated_on_gpu
), c_covered, c_side
WHERE side = 1 AND count > 0 AND NOT by_pass AND (are_short IS NOT 1 OR most_ns * 3 > weight_ns);

INSERT INTO reasons (outcome, reason)
SELECT 'blind', 'untimed_graphs' FROM c_covered
WHERE NOT by_pass AND EXISTS (SELECT 1 FROM c_run WHERE graph_launches > 1 AND times_all IS NOT 1);

-- Kernels that could be half as slow again as the threshold allows, and are a quarter of the work.
-- An unpaired one is as sure as the total that it is in.
INSERT INTO reasons (outcome, reason, kernel, count, ratio)
SELECT 'blind', 'noisy', kernel, count, noisy_ns / weight_ns FROM (
    SELECT kernel, max(weight_ns), count(*) AS count, total(weight_ns) AS noisy_ns
    FROM c_mean, c_gate WHERE side = 1 AND weight_ns > 0 AND CASE WHEN pair IS NULL
        THEN NOT EXISTS (SELECT 1 FROM work WHERE ratio_high <= 1.5 * (1 + threshold))
        ELSE is_gated_on_gpu AND NOT is_slower AND coalesce(ratio_high > 1.5 * (1 + threshold), 1) END
), c_side
WHERE side = 1 AND noisy_ns * 4 > weight_ns;

INSERT INTO reasons (outcome, reason, before, after, ratio)
SELECT 'blind', 'noisy_pass', before_ns, after_ns, ratio FROM passes, c_unit, c_gate
WHERE pass = 'steady' AND waits AND ratio > 2 * (1 + threshold) AND after_ns >= 20000;

-- What nothing above has judged: kernels with too few launches, and unpaired ones outside the loop.
-- They matter only if their time grew by half, and by more than a trifle of all the device time.
CREATE VIEW c_rest AS
SELECT * FROM c_mean WHERE CASE WHEN pair IS NULL THEN count = 0 ELSE NOT has_interval END;

INSERT INTO reasons (outcome, reason, kernel, count, before, after)
SELECT 'blind', 'unjudged', kernel, count, before_ns, after_ns FROM (
    SELECT kernel, max(gpu_ns), count(*) AS count, total(gpu_ns) AS after_ns FROM c_rest WHERE side = 1
), (SELECT total(gpu_ns) AS before_ns FROM c_rest WHERE side = 0), c_side, c_limit
WHERE side = 0 AND gpu_ns > 0 AND after_ns > 1.5 * before_ns AND after_ns - before_ns > trifle * gpu_ns;

-- A regression is the answer, whatever else could not be seen.
DELETE FROM reasons WHERE outcome = 'blind' AND EXISTS (SELECT 1 FROM reasons WHERE outcome = 'slower');

-- The rest explain, and decide nothing.
INSERT INTO reasons (outcome, reason, count)
SELECT 'remark', 'launch_calls', count FROM (
    SELECT count(*) AS count FROM kernels WHERE measure = 'host' AND NOT gated AND verdict = 'slower'
)
WHERE count > 0 AND NOT EXISTS (SELECT 1 FROM reasons WHERE outcome != 'remark');

INSERT INTO reasons (outcome, reason)
SELECT 'remark', 'unlike_passes' FROM passes, c_unit
WHERE pass = 'steady' AND verdict = 'slower' AND per = 'run';

INSERT INTO reasons (outcome, reason, kernel, after_kernel, before, after)
SELECT 'remark', 'launches_per_pass', pair, kernel, other_count, count
FROM c_mean WHERE side = 1 AND count > 1.2 * other_count AND EXISTS (
    SELECT 1 FROM reasons WHERE reason IN ('work_per_pass', 'steady_pass'))
ORDER BY (count - other_count) * coalesce(ns, 1) DESC, pair LIMIT 1;

INSERT INTO reasons (outcome, reason, before, after)
SELECT 'remark', 'copies_grew', before_bytes, after_bytes FROM (
    SELECT avg(CASE side WHEN 0 THEN bytes END) AS before_bytes,
        avg(CASE side WHEN 1 THEN bytes END) AS after_bytes
    FROM c_copies JOIN c_unit USING (per) JOIN c_run USING (run)
)
WHERE after_bytes > 1.2 * before_bytes AND EXISTS (
    SELECT 1 FROM reasons WHERE reason IN ('work_per_pass', 'work_per_run', 'steady_pass'));

-- The likeliest rename: the costliest new kernel, and of the old ones that which was launched about
-- as often.
INSERT INTO reasons (outcome, reason, kernel, after_kernel)
SELECT 'remark', 'unpaired', b.kernel, a.kernel FROM (
    SELECT * FROM c_mean WHERE side = 1 AND pair IS NULL ORDER BY gpu_ns DESC, kernel LIMIT 1
) AS a LEFT JOIN c_mean AS b ON b.side = 0 AND b.pair IS NULL
WHERE b.kernel NOT NULL OR EXISTS (SELECT 1 FROM reasons WHERE outcome != 'remark')
ORDER BY abs(a.launches - b.launches), b.gpu_ns DESC, b.kernel LIMIT 1;

INSERT INTO reasons (outcome, reason, before, after, ratio)
SELECT 'remark', 'paid_once', before_ns, after_ns, ratio FROM causes
WHERE cause = '(all)' AND verdict = 'slower';

INSERT INTO reasons (outcome, reason, side, after, detail)
SELECT 'remark', 'rows_stopped', side, rows_until_ns, path FROM c_run
WHERE rows_until_ns NOT NULL ORDER BY side DESC, rows_until_ns LIMIT 1;

UPDATE reasons SET side = CASE side WHEN 0 THEN 'before' WHEN 1 THEN 'after' ELSE side END;
