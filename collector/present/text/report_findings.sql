-- Each list reads them all, and in a large job they are slow to match.
-- @text_store_findings() -> script
CREATE TEMP TABLE IF NOT EXISTS r_listed_finding AS SELECT * FROM r_finding;

-- `list` is as in report_findings.c. Late work from one line, with one fix, is given once. With
-- max(), that is the costliest.
-- @text_findings(list) -> rows(process, rule text, cost_ns, is_warm, is_saved, is_moved,
--     evidence text, advice text, stack, processes, least_ns, like_it, all_ns)
SELECT process, rule, max(cost_ns) AS cost_ns, is_warm, effect IS 'removes' AS is_saved,
    effect IS 'moves' AS is_moved, evidence, advice, stack, processes, least_ns,
    count(*) - 1 AS like_it, sum(cost_ns) AS all_ns
FROM r_listed_finding AS f WHERE :list = CASE WHEN is_felt THEN 2 ELSE is_warm END
GROUP BY process, advice, coalesce(CASE WHEN rule = 'late_cold_work' THEN (
    SELECT file || ':' || line FROM sites WHERE stack = f.stack) END, id)
ORDER BY all_ns DESC, process, id;

-- @text_costliest_is_warm() -> value
SELECT is_warm FROM r_shown_finding WHERE is_felt IS NOT 1 ORDER BY cost_ns DESC LIMIT 1;
