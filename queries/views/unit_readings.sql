-- summary: The per-unit values of hardware counters, as readings.
SELECT
    kernel_id,
    metric,
    instance,
    reading(value, value - coalesce(rounding, 0), value + coalesce(rounding, 0)) AS reading
FROM unit_values
WHERE regexp_matches(metric, '^[a-z0-9]+__\w+\.(sum|avg|min|max)$') AND NOT regexp_matches(metric, '^(profiler|derived)__')
  -- A summary table's extremes are over launches, not units.
  AND coalesce(label NOT IN ('min', 'max'), true)
QUALIFY bool_and(isfinite(value)) OVER (PARTITION BY kernel_id, metric)
