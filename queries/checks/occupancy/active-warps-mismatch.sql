-- summary: The forms of the achieved occupancy disagree.
-- applies: ncu
-- grade: passes
-- tolerance: 1%
-- per-launch: yes
-- cause: They come from different passes, which did not run alike.
-- spoils: the achieved occupancy
-- only-with: __warps_active
--
-- ## Why it must hold
-- The percentage is the warps over the SM's limit. The SM's warp-cycles are those of its schedulers, which come from
-- another pass and get 20%.
--
-- ## What to do
-- Profile again with fixed clocks on an idle GPU.
SELECT kernel_id, unnest(known([
    equal(
        'sm__warps_active.avg.pct_of_peak_sustained_active', "sm__warps_active.avg.pct_of_peak_sustained_active",
        '100 x sm__warps_active.avg.per_cycle_active / device__attribute_max_warps_per_multiprocessor',
        scaled("sm__warps_active.avg.per_cycle_active", 100 / max_warps)
    ),
    at_most(
        'sm__warps_active.avg.per_cycle_active', "sm__warps_active.avg.per_cycle_active",
        'schedulers x smsp__warps_active.avg.per_cycle_active',
        scaled("smsp__warps_active.avg.per_cycle_active", schedulers), tolerance := 0.2
    ),
    equal(
        'sm__warps_active.avg.per_cycle_active x sm__cycles_active.avg', times("sm__warps_active.avg.per_cycle_active", sm_active_cycles),
        'smsp__warps_active.avg.per_cycle_active x the active cycles of all schedulers',
        times("smsp__warps_active.avg.per_cycle_active", scaled(smsp_active_cycles, schedulers)), tolerance := 0.2
    )
]), max_depth := 2)
FROM readings
