-- summary: The launch's sizes do not multiply or add up.
-- applies: ncu
-- grade: exact
-- per-launch: yes
-- cause: The profiler computes one from the other, so a value was changed on the way or is of another launch.
-- spoils: occupancy and every per-thread figure
-- only-with: ^launch__
--
-- ## Why it must hold
-- Grid and block sizes are the products of their sides, threads are blocks x threads per block, and a block's shared
-- memory is the sum of its parts.
--
-- ## What to do
-- Export the figures of one launch again.
SELECT kernel_id, unnest(known([
    equal(
        'launch__grid_size', "launch__grid_size",
        'launch__grid_dim_x x launch__grid_dim_y x launch__grid_dim_z',
        times(times("launch__grid_dim_x", "launch__grid_dim_y"), "launch__grid_dim_z")
    ),
    equal(
        'launch__block_size', "launch__block_size",
        'launch__block_dim_x x launch__block_dim_y x launch__block_dim_z',
        times(times("launch__block_dim_x", "launch__block_dim_y"), "launch__block_dim_z")
    ),
    equal('launch__grid_size', "launch__grid_size", 'the grid of the launch', exactly(grid_x::DOUBLE * grid_y * grid_z)),
    equal(
        'launch__block_size', "launch__block_size",
        'the block of the launch', exactly(block_x::DOUBLE * block_y * block_z)
    ),
    equal(
        'launch__thread_count', "launch__thread_count",
        'launch__grid_size x launch__block_size', times("launch__grid_size", "launch__block_size")
    ),
    equal(
        'launch__shared_mem_per_block', "launch__shared_mem_per_block",
        'launch__shared_mem_per_block_static + launch__shared_mem_per_block_dynamic + launch__shared_mem_per_block_driver',
        plus(plus("launch__shared_mem_per_block_static", "launch__shared_mem_per_block_dynamic"), "launch__shared_mem_per_block_driver")
    ),
    at_most(
        'launch__shared_mem_per_block', "launch__shared_mem_per_block",
        'launch__shared_mem_per_block_allocated', "launch__shared_mem_per_block_allocated"
    )
]), max_depth := 2)
FROM readings
