-- summary: How many launches each check alarms on, and how many of those run 20 us or more.
WITH durations AS (
    SELECT kernel_id, max(value) AS ns FROM counters
    WHERE metric IN ('gpu__time_duration.sum', 'gpu__time_duration', 'DurationNs', 'Time') AND isfinite(value)
    GROUP BY kernel_id
)
SELECT
    CASE WHEN verdict IN ('error', 'warning') THEN verdict ELSE 'no alarm' END AS outcome,
    CASE WHEN outcome <> 'no alarm' THEN check_id END AS "check",
    count(DISTINCT kernel_id) AS launches,
    count(DISTINCT kernel_id) FILTER (ns >= 20000) AS long_launches
FROM kernels
LEFT JOIN durations USING (kernel_id)
LEFT JOIN (FROM check_results WHERE verdict IN ('error', 'warning')) USING (kernel_id)
GROUP BY ALL
ORDER BY ALL
