-- summary: Cycles, duration and clock do not agree.
-- applies: ncu
-- grade: passes
-- tolerance: 4%
-- per-launch: yes
-- cause: A unit prefix was lost, or the clock changed between passes.
-- spoils: the duration and every per-second rate
-- only-with: cycles_elapsed
--
-- ## Why it must hold
-- Cycles are duration x clock. The SMs and their L1 caches run on the clock of their cluster; figures of different
-- units get 12%.
--
-- ## What to do
-- Profile again with fixed clocks on an idle GPU.
SELECT kernel_id, unnest(known([
    equal(
        'gpc__cycles_elapsed.max', "gpc__cycles_elapsed.max",
        'gpu__time_duration.sum x gpc__cycles_elapsed.avg.per_second',
        times(seconds, "gpc__cycles_elapsed.avg.per_second")
    ),
    equal(
        'gpc__cycles_elapsed.max', "gpc__cycles_elapsed.max",
        'gpu__time_duration.sum x sm__cycles_elapsed.avg.per_second', times(seconds, "sm__cycles_elapsed.avg.per_second"), tolerance := 0.12
    ),
    equal(
        'sm__cycles_elapsed.avg.per_second', "sm__cycles_elapsed.avg.per_second",
        'gpc__cycles_elapsed.avg.per_second', "gpc__cycles_elapsed.avg.per_second", tolerance := 0.12
    ),
    equal(
        'sm__cycles_elapsed.avg', "sm__cycles_elapsed.avg",
        'gpc__cycles_elapsed.max', "gpc__cycles_elapsed.max", tolerance := 0.12
    ),
    equal(
        'sm__cycles_elapsed.sum', "sm__cycles_elapsed.sum",
        'SMs x gpc__cycles_elapsed.max', scaled("gpc__cycles_elapsed.max", "device__attribute_multiprocessor_count".v), tolerance := 0.12
    ),
    equal(
        'l1tex__cycles_elapsed.sum', "l1tex__cycles_elapsed.sum",
        'SMs x gpc__cycles_elapsed.max', scaled("gpc__cycles_elapsed.max", "device__attribute_multiprocessor_count".v), tolerance := 0.12
    ),
    at_most(
        'dram__cycles_elapsed.avg.per_second', "dram__cycles_elapsed.avg.per_second",
        '1000 x device__attribute_memory_clock_rate', scaled("device__attribute_memory_clock_rate", 1000), tolerance := 0.16
    )
]), max_depth := 2)
FROM (SELECT *, scaled(duration_ns, 1e-9) AS seconds FROM readings)
