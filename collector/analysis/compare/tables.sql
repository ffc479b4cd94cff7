-- Tables that begin with c_ are working material. A side is 0 for before and 1 for after, and how
-- far an interval reaches is kept squared.

-- @compare_make_tables() -> script
PRAGMA cache_size = -65536;

CREATE TABLE c_run (
    run INTEGER PRIMARY KEY, side, path, launches, graph_launches,
    times_all, -- every kind of work has device times
    rows_until_ns,
    waited_ns, ends_at, -- of its start
    due_launches, untimed_launches -- those that should have a device time, and those that lack it
);
CREATE VIEW c_newest AS SELECT run, side, path FROM c_run ORDER BY run DESC LIMIT 1;
CREATE TABLE c_total (run, kind, name, ns, PRIMARY KEY (kind, name, run));
CREATE TABLE c_fact (side, what, value);
CREATE TABLE c_mapped (before, after PRIMARY KEY); -- the pairs that --map made
CREATE TABLE c_copies (run, per, bytes, gpu_ns, host_ns);
CREATE TABLE c_loop (
    run INTEGER PRIMARY KEY, found_from, passes, later_passes, steady_ns,
    below_ns, above_ns, -- how far the interval of the later passes' median reaches, not squared
    is_marked, waits
);
CREATE TABLE c_failure (run, kind, kernel, call, result, count, is_complete, succeeded);
CREATE TABLE c_part (run, cause, subject, ns, device_start_ns); -- of a start
CREATE INDEX c_part_by_run ON c_part (run);
CREATE TABLE c_gate (is_on, threshold, start_is_on, start_threshold);

-- Totals are for a pass if every run has a marked loop and those are of one kind, and else for a run.
CREATE VIEW c_unit AS
SELECT CASE WHEN is_alike THEN 'pass' ELSE 'run' END AS per, is_alike AND waits AS waits
FROM (
    SELECT count(*) = total(is_marked)
        AND (min(found_from) = max(found_from) OR min(passes) = max(passes)) AS is_alike,
        count(*) = total(waits) AS waits
    FROM c_run LEFT JOIN c_loop USING (run)
);

-- Each run's warm kernels together, in that unit, if the sides can be added up alike.
CREATE TABLE c_kernel_sum (run, launches, kernels_ns, down, up, unsure_ns, on_cpu);

-- Each side's kernels, as means over its runs.
CREATE TABLE c_mean (
    side, kernel,
    pair, -- the name before
    launches,
    count, other_count, -- its warm launches in that unit, and its pair's
    gpu_ns,
    weight_ns, -- the time in that unit
    ns, too_short,
    is_gated_on_gpu, is_slower, has_interval, ratio_high -- as in its pair's gated row of `kernels`
);

-- The results.
CREATE TABLE starts (ends_at, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, failed);
CREATE TABLE startup (cause, subject, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict);
CREATE TABLE kernels (
    kernel, after_kernel, measure, launches, before_ns, after_ns, ratio, ratio_low, ratio_high,
    verdict, differences, gated, failed
);
CREATE TABLE causes (cause, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict);
CREATE TABLE passes (pass, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, failed);
CREATE TABLE work (per, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, failed);
CREATE TABLE unpaired (side, kernel, launches);
CREATE TABLE warnings (warning);
CREATE VIEW runs AS SELECT CASE side WHEN 0 THEN 'before' ELSE 'after' END AS side, path FROM c_run;

-- Those that failed, then those that changed, each by the time that they gained or lost.
CREATE VIEW ranked_kernels AS
SELECT * FROM kernels
ORDER BY measure = 'cold', measure, failed DESC, verdict IN ('slower', 'faster') DESC,
    abs(after_ns - before_ns) * 1.0 * CASE measure WHEN 'cold' THEN 1 ELSE launches END DESC, kernel;

-- Each cause is followed by its subjects, and both go by the time that they gained or lost.
CREATE VIEW ranked_startup AS
SELECT * FROM startup
ORDER BY max(abs(after_ns - before_ns) * (subject IS NULL)) OVER (PARTITION BY cause) DESC, cause,
    subject NOT NULL, abs(after_ns - before_ns) DESC, subject;

CREATE VIEW tally AS
SELECT verdict, count(*) AS kernels FROM kernels WHERE gated
GROUP BY verdict ORDER BY verdict = 'slower' DESC, verdict;

-- Why the comparison is not simply fine. The first row by c_outcome decides.
CREATE TABLE reasons (
    outcome, reason, side, kernel, after_kernel, call, result, before, after, ratio, count, detail
);
CREATE TABLE c_outcome (outcome PRIMARY KEY, rank, status);
INSERT INTO c_outcome VALUES
    ('unsound', 1, 2), -- a run went wrong, so that not even a regression can be believed
    ('slower', 2, 1),
    ('blind', 3, 2), -- nothing is surely slower, but work that matters could not be judged
    ('remark', 4, 0);
CREATE VIEW ranked_reasons AS
SELECT r.*, status, r.rowid AS id FROM reasons AS r JOIN c_outcome USING (outcome) ORDER BY rank, id;
