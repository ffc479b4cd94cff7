-- @text_stall_totals() -> one(passes, ns, worst_ns, process, iteration, pass_ns)
SELECT count(*) AS passes, sum(ns) AS ns, max(ns) AS worst_ns, process, iteration, pass_ns
FROM p_stalled_pass WHERE process NOT IN r_helper HAVING count(*) > 0;

-- With max(), the subject, the novelty and the stack are those of the longest.
-- @text_stall_causes() -> rows(cause text, ns, passes, subject text, novelty text, stack, most_ns)
SELECT cause, sum(duration_ns) AS ns, count(DISTINCT process || ' ' || iteration) AS passes, subject,
    novelty, stack, max(duration_ns) AS most_ns
FROM stalls WHERE process NOT IN r_helper GROUP BY cause ORDER BY ns DESC, cause;

-- The worst few, in order.
-- @text_stall_passes(cause text, most) -> rows(iteration)
SELECT iteration FROM (
    SELECT iteration FROM stalls WHERE cause = :cause AND process NOT IN r_helper
    GROUP BY iteration ORDER BY sum(duration_ns) DESC, iteration LIMIT :most
) ORDER BY iteration;

-- The fewest passes of a main loop that has stalls after it.
-- @text_stall_main_passes() -> one(passes)
SELECT passes FROM loops AS l WHERE process NOT IN r_helper
    AND EXISTS (SELECT 1 FROM stalls WHERE process = l.process AND iteration > l.passes)
ORDER BY passes LIMIT 1;
