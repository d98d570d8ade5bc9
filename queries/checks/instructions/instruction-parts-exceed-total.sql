-- summary: A kind of instruction outnumbers all instructions.
-- applies: ncu, nvprof, amd
-- amd: SQ_INSTS, SQ_INSTS_VALU
-- noise: none
-- grade: passes
-- tolerance: 2%
-- follows: threads-exceed-lanes, counters-dead, passes-disagree
-- cause: One counts lanes and the other warps, or the work changes between passes.
-- spoils: the instruction mix
--
-- ## Why it must hold
-- Each count here is a part of the other, or of its lanes. Every warp executes at least one instruction.
--
-- ## What to do
-- Export the figures of one launch again.
WITH summed AS (SELECT kernel_id, total(threads) AS classes FROM thread_counts WHERE starts_with(metric, 'inst_') GROUP BY kernel_id)
SELECT kernel_id, unnest(known([
    at_most(
        'smsp__inst_executed_op_branch.sum', "smsp__inst_executed_op_branch.sum",
        'smsp__inst_executed.sum', warp_instructions
    ),
    at_most('the warps launched', exactly(launched_warps), 'smsp__inst_executed.sum', warp_instructions),
    at_most(
        'smsp__thread_inst_executed_per_inst_executed.ratio', "smsp__thread_inst_executed_per_inst_executed.ratio",
        'launch__block_size', "launch__block_size"
    ),
    at_most('cf_executed', "cf_executed", 'inst_executed', "inst_executed"),
    at_most('ldst_executed', "ldst_executed", 'inst_executed', "inst_executed"),
    at_most('inst_control', "inst_control", '32 x cf_executed', scaled("cf_executed", 32)),
    at_most('warp_execution_efficiency', "warp_execution_efficiency", '100', exactly(100)),
    at_most('branch_efficiency', "branch_efficiency", '100', exactly(100)),
    at_most('the sum of the inst_ classes', classes, '32 x inst_executed', scaled("inst_executed", 32)),
    at_most('SQ_INSTS_VALU', "SQ_INSTS_VALU", 'SQ_INSTS', "SQ_INSTS"),
    at_most('SQ_INSTS_SALU', "SQ_INSTS_SALU", 'SQ_INSTS', "SQ_INSTS"),
    at_most('SQ_INSTS_MFMA', "SQ_INSTS_MFMA", 'SQ_INSTS_VALU', "SQ_INSTS_VALU"),
    at_most('VALUUtilization', "VALUUtilization", '100', exactly(100))
]), max_depth := 2)
FROM readings LEFT JOIN summed USING (kernel_id)
