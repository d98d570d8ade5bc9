-- summary: More instructions were executed than issued.
-- applies: ncu, nvprof
-- noise: none
-- grade: passes
-- tolerance: 2%
-- cause: The two are swapped, or the work changes between passes.
-- spoils: IPC and the replay overhead
--
-- ## Why it must hold
-- Each executed instruction was issued at least once.
--
-- ## When it fires on a healthy GPU
-- The two come from different passes of a kernel that spins.
--
-- ## What to do
-- Export the figures of one launch again.
SELECT kernel_id, unnest(known([
    at_most('smsp__inst_executed.sum', "smsp__inst_executed.sum", 'smsp__inst_issued.sum', "smsp__inst_issued.sum"),
    at_most('smsp__inst_executed.avg', "smsp__inst_executed.avg", 'smsp__inst_issued.avg', "smsp__inst_issued.avg"),
    at_most(
        'sm__inst_executed.avg.per_cycle_active', "sm__inst_executed.avg.per_cycle_active",
        'sm__inst_issued.avg.per_cycle_active', "sm__inst_issued.avg.per_cycle_active", tolerance := 0.1
    ),
    at_most('inst_executed', "inst_executed", 'inst_issued', "inst_issued"),
    at_most('cf_executed', "cf_executed", 'cf_issued', "cf_issued"),
    at_most('ldst_executed', "ldst_executed", 'ldst_issued', "ldst_issued"),
    at_most('ipc', "ipc", 'issued_ipc', "issued_ipc", tolerance := 0.05)
]), max_depth := 2)
FROM readings
