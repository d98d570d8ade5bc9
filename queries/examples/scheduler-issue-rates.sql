-- summary: Each scheduler's issue rate, straight from the issue events.
SELECT
    kernel_id, sm, smsp,
    count(*) AS instructions,
    count(DISTINCT warp) AS warps,
    round(count(*) / (max(cycle) - min(cycle) + 1), 3) AS issue_rate
FROM issue_events
GROUP BY ALL
ORDER BY ALL
