-- summary: Requests have more or fewer sectors than they can.
-- applies: ncu
-- noise: none
-- grade: passes
-- tolerance: 2%
-- cause: They come from different passes, which did not run alike.
-- spoils: sectors per request, and what they say of coalescing
-- only-with: t_sectors|t_requests
--
-- ## Why it must hold
-- A warp's load touches at least one sector, as in a broadcast, and at most 32, and takes at least one wavefront. An L2
-- request has one to four sectors.
--
-- ## What to do
-- Profile again with fixed clocks on an idle GPU.
SELECT kernel_id, unnest(known([
    at_most(
        'l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum', "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
        'l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum', "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
    ),
    at_most(
        'l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum', "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        '32 x l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum',
        scaled("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", 32)
    ),
    at_most(
        'l1tex__t_requests_pipe_lsu_mem_global_op_st.sum', "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
        'l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum', "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"
    ),
    at_most(
        'l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum', "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
        '32 x l1tex__t_requests_pipe_lsu_mem_global_op_st.sum',
        scaled("l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", 32)
    ),
    at_most(
        'l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum', "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
        'l1tex__t_output_wavefronts_pipe_lsu_mem_global_op_ld.sum',
        "l1tex__t_output_wavefronts_pipe_lsu_mem_global_op_ld.sum"
    ),
    at_most(
        'l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio', "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio",
        '32', exactly(32)
    ),
    at_most('lts__t_requests.sum', loose("lts__t_requests.sum", stray_sectors()), 'lts__t_sectors.sum', "lts__t_sectors.sum"),
    at_most(
        'lts__t_sectors.sum', loose("lts__t_sectors.sum", stray_sectors()),
        '4 x lts__t_requests.sum', scaled("lts__t_requests.sum", 4)
    ),
    at_most(
        'lts__t_sectors_srcunit_tex_op_read.sum', "lts__t_sectors_srcunit_tex_op_read.sum",
        '4 x lts__t_requests_srcunit_tex_op_read.sum', loose(scaled("lts__t_requests_srcunit_tex_op_read.sum", 4), 256)
    )
]), max_depth := 2)
FROM readings
