-- summary: More warps were active than the SM or the launch allows.
-- applies: ncu, nvprof
-- noise: none
-- grade: passes
-- tolerance: 2%
-- cause: They come from different passes, which did not run alike.
-- spoils: the achieved occupancy
--
-- ## Why it must hold
-- An SM cannot hold more warps than the theoretical occupancy, than its own limit, or than were launched.
--
-- ## When it fires on a healthy GPU
-- Warp time and active cycles come from different passes. Fermi's counter is known to overshoot.
--
-- ## What to do
-- Profile again with fixed clocks on an idle GPU.
SELECT kernel_id, unnest(known([
    at_most(
        'sm__warps_active.avg.per_cycle_active', "sm__warps_active.avg.per_cycle_active",
        'sm__maximum_warps_avg_per_active_cycle', "sm__maximum_warps_avg_per_active_cycle"
    ),
    at_most(
        'sm__warps_active.avg.pct_of_peak_sustained_active', "sm__warps_active.avg.pct_of_peak_sustained_active",
        'sm__maximum_warps_per_active_cycle_pct', "sm__maximum_warps_per_active_cycle_pct"
    ),
    at_most(
        'sm__warps_active.avg.pct_of_peak_sustained_active', "sm__warps_active.avg.pct_of_peak_sustained_active",
        '100', exactly(100)
    ),
    at_most(
        'sm__warps_active.avg.per_cycle_active', "sm__warps_active.avg.per_cycle_active",
        'the warps launched', exactly(launched_warps)
    ),
    at_most(
        'sm__warps_active.avg.per_cycle_active', "sm__warps_active.avg.per_cycle_active",
        'what an SM holds', exactly(max_warps)
    ),
    at_most(
        'smsp__warps_active.avg.per_cycle_active', "smsp__warps_active.avg.per_cycle_active",
        'what a scheduler holds',
        exactly(coalesce("device__attribute_max_warps_per_scheduler".v, max_warps / schedulers)), tolerance := 0.05
    ),
    at_most(
        'one warp', exactly(1),
        'smsp__warps_active.avg.per_cycle_active', "smsp__warps_active.avg.per_cycle_active", tolerance := 0.04
    ),
    at_most('achieved_occupancy', "achieved_occupancy", '1', exactly(1), tolerance := CASE WHEN capability < 30 THEN 0.5 END)
]), max_depth := 2)
FROM readings
