-- @comparison_kernels() -> table
SELECT * FROM ranked_kernels;

-- @comparison_starts() -> table
SELECT * FROM starts;

-- @comparison_startup() -> table
SELECT * FROM ranked_startup;

-- @comparison_causes() -> table
SELECT * FROM causes;

-- @comparison_passes() -> table
SELECT * FROM passes ORDER BY pass;

-- @comparison_work() -> table
SELECT * FROM work;

-- @comparison_unpaired() -> table
SELECT * FROM unpaired;

-- @comparison_warnings() -> table
SELECT * FROM warnings;

-- @comparison_runs() -> table
SELECT * FROM runs;

-- @comparison_verdict() -> table
SELECT * FROM verdict;

-- @comparison_sentences() -> rows(sentence text, has_command)
SELECT sentence, reason IS 'unpaired' AS has_command FROM verdict;

-- @comparison_each_warning() -> rows(warning text)
SELECT warning FROM warnings;

-- @comparison_paths(side text) -> text
SELECT min(path) || CASE count(*) WHEN 1 THEN ''
    ELSE printf(' and %d more: %d runs', count(*) - 1, count(*)) END
FROM runs WHERE side = :side;

-- @comparison_tally() -> text
SELECT group_concat(kernels || ' ' || verdict, ', ') FROM tally;

-- @comparison_count_kernels(measure text) -> one(count, failed)
SELECT count(*) AS count, total(failed) AS failed FROM kernels
WHERE :measure IN ('gpu', 'host', 'cold') AND measure = :measure;

-- The rows of one table of the text: a measure of the kernels, causes, passes or work. Of kernels
-- it has only the first `most`, or all with -1.
-- @comparison_rows(part text, most) -> rows(name text, after_name text, before_ns, after_ns, ratio real,
--     ratio_low real, ratio_high real, verdict text, differences text, failed)
SELECT * FROM (
    SELECT kernel AS name, after_kernel AS after_name, before_ns, after_ns, ratio, ratio_low,
        ratio_high, verdict, CASE WHEN gated THEN differences END AS differences, failed
    FROM ranked_kernels WHERE :part IN ('gpu', 'host', 'cold') AND measure = :part
    LIMIT :most -- a limit also keeps the order
)
UNION ALL
SELECT cause, NULL, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, NULL, 0
FROM causes WHERE :part = 'causes'
UNION ALL
SELECT pass, NULL, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, NULL, failed
FROM (SELECT * FROM passes ORDER BY pass LIMIT -1) WHERE :part = 'passes'
UNION ALL
SELECT 'in a ' || per, NULL, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, NULL, failed
FROM work WHERE :part = 'work';

-- The start, and beneath it the four causes that changed most, each with two such subjects. A
-- change of under 1% of the start is left out, but a cause is not if its subjects' changes cancel.
-- @comparison_start_rows(shows_all) -> rows(depth, name text, before_ns, after_ns, ratio real,
--     ratio_low real, ratio_high real, verdict text, failed)
WITH changed AS (
    SELECT *, max(change_ns) OVER (PARTITION BY cause) AS most_ns,
        row_number() OVER (PARTITION BY cause ORDER BY subject NOT NULL, change_ns DESC, subject)
            AS place,
        (SELECT max(before_ns, after_ns) / 100 FROM starts) AS trifle_ns
    FROM (SELECT *, abs(after_ns - before_ns) AS change_ns FROM startup)
), ranked AS (
    SELECT *, dense_rank() OVER (ORDER BY most_ns DESC, cause) AS rank FROM changed
)
SELECT depth, name, before_ns, after_ns, ratio, ratio_low, ratio_high, verdict, failed FROM (
    SELECT 0 AS rank, 0 AS place, 0 AS depth, 'in all' AS name, before_ns, after_ns, ratio,
        ratio_low, ratio_high, verdict, failed
    FROM starts
    UNION ALL
    SELECT rank, place, 1 + (subject NOT NULL), coalesce(subject, cause), before_ns, after_ns,
        ratio, ratio_low, ratio_high, verdict, 0
    FROM ranked WHERE :shows_all OR rank <= 4 AND place <= 3
        AND CASE WHEN subject IS NULL THEN most_ns ELSE change_ns END > trifle_ns
)
ORDER BY rank, place;

-- @comparison_only(side text) -> rows(kernel text)
SELECT kernel FROM unpaired WHERE side = :side;
