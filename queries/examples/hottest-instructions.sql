-- summary: The ten instructions at which warps spend the most time, with the main reason.
SELECT
    kernel_id,
    format('{:#06x}', pc) AS address,
    sass,
    round(100 * sum(warp_cycles) / sum(sum(warp_cycles)) OVER (PARTITION BY kernel_id), 1) AS percent,
    arg_max(reason, warp_cycles) AS main_reason
FROM replay_stalls LEFT JOIN instructions USING (kernel_id, pc)
GROUP BY kernel_id, pc, sass
ORDER BY percent DESC, kernel_id, pc
LIMIT 10
