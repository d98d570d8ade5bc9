-- summary: What the reports say of each launch.
WITH
shares AS (
    SELECT kernel_id, reason, sum(warp_cycles) / sum(sum(warp_cycles)) OVER (PARTITION BY kernel_id) AS share
    FROM replay_stalls GROUP BY kernel_id, reason
),
mixes AS (
    SELECT kernel_id, list({'reason': reason, 'share': round(share, 6)} ORDER BY round(share, 6) DESC, reason) AS stalls
    FROM shares GROUP BY kernel_id
),
failures AS (
    SELECT kernel_id, list(check_id ORDER BY check_id) AS failed_checks
    FROM replayed_check_results WHERE verdict IN ('error', 'warning') GROUP BY kernel_id
)
SELECT
    kernel_id, kernels.source, kernels.launch, kernels.name,
    elapsed_cycles.v AS measured_cycles,
    basis, cycles, gpu, replay_kernels.warp_instructions, replayed_warp_instructions, notes,
    round(replay_totals.issue_rate, 6) AS issue_rate, stalls, failed_checks,
    replay_skipped.reason AS replay_skipped
FROM kernels
JOIN readings USING (kernel_id)
LEFT JOIN replay_kernels USING (kernel_id)
LEFT JOIN replay_totals USING (kernel_id)
LEFT JOIN mixes USING (kernel_id)
LEFT JOIN failures USING (kernel_id)
LEFT JOIN replay_skipped USING (kernel_id)
