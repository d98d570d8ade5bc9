-- summary: Each kernel's share of warp time in each state.
SELECT
    kernel_id,
    reason,
    round(100 * sum(warp_cycles) / sum(sum(warp_cycles)) OVER (PARTITION BY kernel_id), 1) AS percent
FROM replay_stalls
GROUP BY kernel_id, reason
ORDER BY kernel_id, percent DESC, reason
