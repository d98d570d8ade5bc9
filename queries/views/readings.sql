-- summary: One row per subject: the metrics that checks name, and the quantities that several metrics can give.
-- materialize: yes
WITH basics AS (
    SELECT
        printed.*,
        subjects.* EXCLUDE (kernel_id),
        capability,
        fp64_shared,
        peak_ipc,
        coalesce("device__attribute_max_warps_per_multiprocessor".v, hardware.max_warps) AS max_warps,
        ceil(coalesce("launch__block_size".v, block_x::DOUBLE * block_y * block_z) / 32) AS warps_per_block,
        CASE WHEN vendor IS DISTINCT FROM 'amd' THEN
            coalesce("launch__grid_size".lo, grid_x::DOUBLE * grid_y * grid_z) * warps_per_block END AS launched_warps,
        coalesce("invocations".v > 1, false) AS is_average,
        coalesce("merged_passes".v > 1, false) AS is_merged,
        -- Every NVIDIA chip since Volta has four schedulers and 32 lanes.
        coalesce("device__attribute_num_schedulers_per_multiprocessor".v, schedulers, 4) AS schedulers,
        coalesce(wave_size, CASE WHEN vendor = 'amd' THEN 64 ELSE 32 END) AS lanes,
        -- A launch in a green context or under MPS gets fewer SMs than the device has.
        nullif(coalesce("launch__sm_count".v, "device__attribute_multiprocessor_count".v), 0) AS sms,
        coalesce("gpu__time_duration.sum", "Time", "KernelTime", unless_zero("DurationNs")) AS duration_ns,
        coalesce("gpc__cycles_elapsed.max", "sm__cycles_elapsed.max") AS elapsed_cycles,
        coalesce("smsp__inst_executed.sum", "sm__inst_executed.sum", "inst_executed") AS warp_instructions,
        coalesce(
            "smsp__issue_active.avg.per_cycle_active",
            scaled("smsp__issue_active.avg.pct_of_peak_sustained_active", 0.01),
            scaled("issue_slot_utilization", 0.01)
        ) AS issue_rate,
        "smsp__average_warp_latency_per_inst_issued.ratio" AS warp_latency,
        coalesce("smsp__pcsamp_interval_cycles".v, 2 ** (5 + "smsp__pcsamp_interval".v)) AS sample_interval
    FROM printed JOIN subjects USING (kernel_id) JOIN hardware ON hardware.arch IS NOT DISTINCT FROM subjects.arch
)
SELECT
    *,
    coalesce("sm__cycles_active.avg", scaled("sm__cycles_active.sum", 1 / sms)) AS sm_active_cycles,
    coalesce(
        "smsp__cycles_active.avg",
        scaled("smsp__cycles_active.sum", 1 / (sms * schedulers)),
        per("smsp__inst_issued.avg", issue_rate)
    ) AS smsp_active_cycles,
    -- Passes differ by a few microseconds of start and end. Under 20 us that outweighs every rule's own tolerance.
    CASE
        WHEN duration_ns.v BETWEEN 0 AND 20000 THEN least(0.6, 2500 / duration_ns.v)
        WHEN duration_ns IS NULL AND elapsed_cycles.v < 25000 THEN least(0.6, 3000 / elapsed_cycles.v)
        ELSE 0
    END AS noise
FROM basics
