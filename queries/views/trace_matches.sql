-- summary: Pairs of a traced launch and a profiled launch of the same kernel: by name, and by shape where both give one.
-- materialize: yes
WITH named AS (
    SELECT
        kernel_id, tool, format, mangled_name, name,
        -- Machine code runs only on chips of its own generation.
        TRY_CAST(arch[4:] AS INTEGER) // 10 AS generation,
        -- The bare function name: no return type, namespace, template or parameter list.
        regexp_extract(regexp_replace(name, '[<(].*', ''), '(\w+)\s*$', 1) AS bare,
        coalesce(grid_x::DOUBLE * coalesce(grid_y, 1) * coalesce(grid_z, 1), "launch__grid_size".v) AS blocks,
        coalesce(block_x::DOUBLE * coalesce(block_y, 1) * coalesce(block_z, 1), "launch__block_size".v) AS threads
    FROM readings WHERE kernel_id >= 0
)
SELECT trace.kernel_id AS trace_id, profile.kernel_id AS profile_id
FROM (FROM named WHERE format IN ('accelsim', 'tables')) AS trace
JOIN (FROM named WHERE tool IN ('ncu', 'nvprof')) AS profile
ON CASE
    WHEN trace.mangled_name IS NOT NULL AND profile.mangled_name IS NOT NULL THEN trace.mangled_name = profile.mangled_name
    -- A mangled name spells the function as its length and its letters, and then I if it is a template.
    WHEN starts_with(trace.name, '_Z') AND NOT starts_with(profile.name, '_Z') THEN
        regexp_matches(trace.name, '^_Z(N\w*?|L)?' || length(profile.bare) || profile.bare) AND profile.bare <> ''
        AND (profile.name = profile.bare
             OR contains(trace.name, profile.bare || 'I') = contains(profile.name, profile.bare || '<'))
    ELSE trace.name IN (profile.name, profile.bare)
END
AND coalesce(trace.generation = profile.generation, true)
AND coalesce(trace.blocks = profile.blocks, true) AND coalesce(trace.threads = profile.threads, true)
