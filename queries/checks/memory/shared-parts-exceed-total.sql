-- summary: Shared memory's conflicts or wavefronts exceed what they are a part of.
-- applies: ncu
-- grade: passes
-- tolerance: 2%
-- cause: They come from different passes, which did not run alike.
-- spoils: the bank conflict figures
-- only-with: ^l1tex__data_
--
-- ## Why it must hold
-- A bank conflict is an extra wavefront, and loads, stores and atomics are parts of the total. Conflicts differ from
-- pass to pass, so their total gets 10%.
--
-- ## What to do
-- Profile again with fixed clocks on an idle GPU.
SELECT kernel_id, unnest(known([
    at_most(
        'l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum', "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
        'l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum', "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"
    ),
    at_most(
        'l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum', "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
        'l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum', "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"
    ),
    at_most(
        'l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum + l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum + l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum', plus(plus("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"), "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"),
        'l1tex__data_pipe_lsu_wavefronts_mem_shared.sum', loose("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", 256)
    ),
    at_most(
        'l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum + l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum + l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum', plus(plus("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"), "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum"),
        'l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum',
        loose("l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", 4096), tolerance := 0.1
    )
]), max_depth := 2)
FROM readings
