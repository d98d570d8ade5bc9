-- summary: Instruction totals and instruction rates disagree.
-- applies: ncu, nvprof
-- grade: passes
-- tolerance: 2%
-- per-launch: yes
-- cause: The profiler computes one from the other, so a value was changed on the way or is of another launch.
-- spoils: IPC and the issue rate
--
-- ## Why it must hold
-- A total is the rate per active cycle x the active cycles of all SMs. A scheduler issues in a cycle or it does not.
--
-- ## What to do
-- Export the figures of one launch again.
SELECT kernel_id, unnest(known([
    equal(
        'smsp__inst_executed.sum', "smsp__inst_executed.sum",
        'SMs x sm__inst_executed.avg.per_cycle_active x sm__cycles_active.avg',
        times("sm__inst_executed.avg.per_cycle_active", all_active)
    ),
    equal(
        'smsp__inst_issued.sum', "smsp__inst_issued.sum",
        'SMs x sm__inst_issued.avg.per_cycle_active x sm__cycles_active.avg',
        times("sm__inst_issued.avg.per_cycle_active", all_active)
    ),
    equal(
        'smsp__inst_executed.sum', "smsp__inst_executed.sum",
        'SMs x sm__inst_executed.avg.per_cycle_elapsed x gpc__cycles_elapsed.max',
        times("sm__inst_executed.avg.per_cycle_elapsed", scaled(elapsed_cycles, sms)), tolerance := 0.12
    ),
    equal(
        'smsp__issue_active.avg.pct_of_peak_sustained_active + smsp__issue_inst0.avg.pct_of_peak_sustained_active', plus("smsp__issue_active.avg.pct_of_peak_sustained_active", "smsp__issue_inst0.avg.pct_of_peak_sustained_active"),
        '100', exactly(100)
    ),
    equal(
        'smsp__issue_active.avg.pct_of_peak_sustained_active', "smsp__issue_active.avg.pct_of_peak_sustained_active",
        '100 x smsp__issue_active.avg.per_cycle_active', scaled("smsp__issue_active.avg.per_cycle_active", 100)
    ),
    equal(
        'smsp__average_warps_active_per_inst_executed.ratio x smsp__inst_executed.sum', times("smsp__average_warps_active_per_inst_executed.ratio", "smsp__inst_executed.sum"),
        'smsp__average_warp_latency_per_inst_issued.ratio x smsp__inst_issued.sum',
        times("smsp__average_warp_latency_per_inst_issued.ratio", "smsp__inst_issued.sum")
    ),
    equal(
        'inst_issued', "inst_issued",
        'inst_executed x (1 + inst_replay_overhead)', times("inst_executed", plus("inst_replay_overhead", exactly(1))), tolerance := 0.05
    ),
    equal('inst_executed', "inst_executed", 'inst_per_warp x warps_launched', times("inst_per_warp", "warps_launched"))
]), max_depth := 2)
FROM (SELECT *, scaled(sm_active_cycles, sms) AS all_active FROM readings)
