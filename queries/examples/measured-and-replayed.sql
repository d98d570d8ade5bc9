-- summary: Every metric that was both measured and replayed, side by side.
SELECT
    kernel_id,
    metric,
    counters.value AS measured,
    replayed_counters.value AS replayed,
    round(replayed / nullif(measured, 0), 2) AS ratio
FROM counters JOIN replayed_counters USING (kernel_id, metric)
ORDER BY kernel_id, metric
