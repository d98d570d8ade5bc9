-- summary: The ten longest single stalls of any warp.
SELECT kernel_id, sm, smsp, warp, start_cycle, cycles, reason, sass
FROM warp_states LEFT JOIN instructions USING (kernel_id, pc)
ORDER BY cycles DESC, kernel_id, warp, start_cycle
LIMIT 10
