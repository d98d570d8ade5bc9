-- summary: An SM issued more instructions in a cycle than it has slots.
-- applies: ncu, nvprof
-- grade: passes
-- tolerance: 2%
-- follows: sm-smsp-instructions-differ
-- cause: The figure is summed over units, or its cycles are of another pass.
-- spoils: IPC and the issue rate
--
-- ## Why it must hold
-- From Volta on, each of four schedulers issues one instruction a cycle. Older chips issue two each, and are held to
-- that; so is a chip that is not named.
--
-- ## What to do
-- Check whether the figure is per SM or per scheduler, and name the chip with `--gpu`.
SELECT kernel_id, unnest(known([
    at_most(
        'sm__inst_issued.avg.per_cycle_active', "sm__inst_issued.avg.per_cycle_active",
        'the issue slots of an SM', exactly(slots)
    ),
    at_most(
        'sm__inst_executed.avg.per_cycle_active', "sm__inst_executed.avg.per_cycle_active",
        'the issue slots of an SM', exactly(slots)
    ),
    at_most(
        'sm__inst_executed.avg.per_cycle_elapsed', "sm__inst_executed.avg.per_cycle_elapsed",
        'the issue slots of an SM', exactly(slots)
    ),
    at_most('ipc', "ipc", 'the peak of an SM', exactly(coalesce(peak_ipc, 8))),
    at_most('issued_ipc', "issued_ipc", 'the peak of an SM', exactly(coalesce(peak_ipc, 8))),
    at_most('smsp__issue_active.avg.per_cycle_active', "smsp__issue_active.avg.per_cycle_active", '1', exactly(1)),
    at_most(
        'smsp__inst_executed.avg.per_cycle_active', "smsp__inst_executed.avg.per_cycle_active",
        'the issue slots of a scheduler', exactly(slots / schedulers)
    ),
    at_most(
        'smsp__inst_executed.sum', warp_instructions,
        'the issue slots of an SM x sm__cycles_active.sum',
        scaled(coalesce("sm__cycles_active.sum", scaled(sm_active_cycles, sms)), slots), tolerance := 0.05
    )
]), max_depth := 2)
FROM (SELECT *, coalesce("device__attribute_max_ipc_per_multiprocessor".v, peak_ipc, 4) AS slots FROM readings)
