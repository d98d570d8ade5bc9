-- summary: Warp against thread instructions, by opcode. Few lanes mean divergence or predication.
SELECT
    kernel_id,
    opcode,
    sum(executed)::BIGINT AS warp_instructions,
    sum(threads_predicated_on)::BIGINT AS thread_instructions,
    round(thread_instructions / warp_instructions, 1) AS lanes
FROM replay_instructions
GROUP BY kernel_id, opcode
ORDER BY kernel_id, warp_instructions DESC, opcode
