-- summary: Every subject's counters as readings. NaN is left out, so that no rule can pass on it.
SELECT kernel_id, metric, reading(value, value - rounding, value + rounding) AS reading
FROM counters WHERE isfinite(value)
UNION ALL
SELECT -1 - kernel_id, metric, exactly(value)
FROM replayed_counters WHERE isfinite(value)
