-- summary: Pairs of a traced launch and a profiled launch of the same kernel: by name, and by shape where both give one.
-- materialize: yes
WITH named AS (
    SELECT
        kernel_id, tool, format, mangled_name, name,
        -- The bare function name: no return type, namespace, template or parameter list.
        regexp_extract(regexp_replace(name, '[<(].*', ''), '(\w+)\s*$', 1) AS bare,
        grid_x::DOUBLE * coalesce(grid_y, 1) * coalesce(grid_z, 1) AS blocks,
        block_x::DOUBLE * coalesce(block_y, 1) * coalesce(block_z, 1) AS threads
    FROM subjects WHERE kernel_id >= 0
)
SELECT trace.kernel_id AS trace_id, profile.kernel_id AS profile_id
FROM (FROM named WHERE format IN ('accelsim', 'tables')) AS trace
JOIN (FROM named WHERE tool IN ('ncu', 'nvprof')) AS profile
ON CASE
    WHEN trace.mangled_name IS NOT NULL AND profile.mangled_name IS NOT NULL THEN trace.mangled_name = profile.mangled_name
    -- A mangled name spells the function as its length and its letters.
    WHEN starts_with(trace.name, '_Z') AND NOT starts_with(profile.name, '_Z') THEN
        regexp_matches(trace.name, '^_Z(N\w*?|L)?' || length(profile.bare) || profile.bare) AND profile.bare <> ''
    ELSE trace.name IN (profile.name, profile.bare)
END
AND coalesce(trace.blocks = profile.blocks, true) AND coalesce(trace.threads = profile.threads, true)
