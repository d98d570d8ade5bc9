-- summary: The sum, mean, minimum and maximum of each counter, side by side.
-- materialize: yes
SELECT
    kernel_id,
    metric[:-5] AS counter,
    any_value(reading) FILTER (metric LIKE '%.sum') AS sum,
    any_value(reading) FILTER (metric LIKE '%.avg') AS avg,
    any_value(reading) FILTER (metric LIKE '%.min') AS min,
    any_value(reading) FILTER (metric LIKE '%.max') AS max
FROM finite_counters
-- The profiler's own figures roll up over passes, and gpu__time over nothing.
WHERE regexp_matches(metric, '^[a-z0-9]+__\w+\.(sum|avg|min|max)$') AND NOT regexp_matches(metric, '^(profiler|derived|gpu)__')
GROUP BY ALL
HAVING count(*) > 1
