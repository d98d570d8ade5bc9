-- summary: A unit was active for more cycles than passed.
-- applies: ncu, nvprof, amd
-- amd: GRBM_COUNT, GRBM_GUI_ACTIVE
-- grade: passes
-- tolerance: 2%
-- follows: counters-dead
-- cause: They come from different passes, which did not run alike.
-- spoils: IPC, occupancy and every utilisation
--
-- ## Why it must hold
-- Active cycles are a part of the elapsed ones, and a grid with fewer blocks than SMs leaves the other SMs idle.
--
-- ## When it fires on a healthy GPU
-- The two come from different passes, and one was slowed by a display or by a change of clocks.
--
-- ## What to do
-- Profile again with fixed clocks on an idle GPU.
SELECT kernel_id, unnest(known([
    at_most('sm__cycles_active.avg', sm_active_cycles, 'gpc__cycles_elapsed.max', elapsed_cycles),
    at_most(
        'smsp__cycles_active.avg', "smsp__cycles_active.avg",
        'gpc__cycles_elapsed.max', elapsed_cycles, tolerance := 0.05
    ),
    at_most(
        'sm__cycles_active.avg x SMs', scaled(sm_active_cycles, sms),
        'launch__grid_size x gpc__cycles_elapsed.max', times("launch__grid_size", elapsed_cycles), tolerance := 0.05
    ),
    at_most('sm__cycles_active.sum', "sm__cycles_active.sum", 'sm__cycles_elapsed.sum', "sm__cycles_elapsed.sum"),
    at_most('sm__cycles_active.avg', "sm__cycles_active.avg", 'sm__cycles_elapsed.avg', "sm__cycles_elapsed.avg"),
    at_most('lts__cycles_active.sum', "lts__cycles_active.sum", 'lts__cycles_elapsed.sum', "lts__cycles_elapsed.sum"),
    at_most('l1tex__cycles_active.sum', "l1tex__cycles_active.sum", 'l1tex__cycles_elapsed.sum', "l1tex__cycles_elapsed.sum"),
    at_most('dram__cycles_active.sum', "dram__cycles_active.sum", 'dram__cycles_elapsed.sum', "dram__cycles_elapsed.sum"),
    at_most(
        'sm__inst_executed.avg.per_cycle_elapsed', "sm__inst_executed.avg.per_cycle_elapsed",
        'sm__inst_executed.avg.per_cycle_active', "sm__inst_executed.avg.per_cycle_active", tolerance := 0.03
    ),
    at_most('active_cycles', "active_cycles", 'elapsed_cycles_sm', "elapsed_cycles_sm"),
    at_most('sm_efficiency', "sm_efficiency", '100', exactly(100)),
    at_most('GRBM_GUI_ACTIVE', "GRBM_GUI_ACTIVE", 'GRBM_COUNT', "GRBM_COUNT")
]), max_depth := 2)
FROM readings
