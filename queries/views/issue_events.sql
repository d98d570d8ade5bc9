-- summary: One row per issued warp instruction. Of an extrapolated launch it holds the replayed part.
--
-- ## Columns
-- kernel_id: The launch.
-- sm: The SM.
-- smsp: The scheduler within it.
-- cycle: When the instruction issued.
-- warp: The warp's number in the kernel.
-- pc: The instruction's offset from the kernel's entry, in bytes.
SELECT kernel_id, sm, smsp, start_cycle AS cycle, warp, pc
FROM warp_states
WHERE reason = 'selected'
