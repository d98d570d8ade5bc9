-- summary: The sum, mean, minimum and maximum of each counter, side by side.
-- materialize: yes
WITH named AS (
    SELECT metric, metric[:-5] AS counter, metric[-3:] AS rollup
    FROM metric_names
    -- The profiler's own figures roll up over passes, and gpu__time over nothing.
    WHERE regexp_matches(metric, '^[a-z0-9]+__\w+\.(sum|avg|min|max)$') AND NOT regexp_matches(metric, '^(profiler|derived|gpu)__')
    QUALIFY count(*) OVER (PARTITION BY counter) > 1
)
SELECT
    kernel_id,
    counter,
    any_value(reading) FILTER (rollup = 'sum') AS sum,
    any_value(reading) FILTER (rollup = 'avg') AS avg,
    any_value(reading) FILTER (rollup = 'min') AS min,
    any_value(reading) FILTER (rollup = 'max') AS max
FROM finite_counters JOIN named USING (metric)
GROUP BY kernel_id, counter
HAVING count(*) > 1
