-- summary: Every subject's counters as readings. NaN is left out, so that no rule can pass on it.
-- materialize: yes
SELECT kernel_id, coalesce(modern, metric) AS metric, reading(value, value - rounding, value + rounding) AS reading
FROM counters LEFT JOIN renamed_metrics USING (metric) WHERE isfinite(value)
UNION ALL
SELECT -1 - kernel_id, metric, exactly(value)
FROM replayed_counters WHERE isfinite(value)
