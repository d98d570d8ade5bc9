-- summary: Each subject's counted stall reasons, in cycles per issued instruction.
-- materialize: yes
SELECT
    kernel_id,
    regexp_extract(metric, 'stalled_(\w+)_per_issue', 1) AS reason,
    reading
FROM finite_counters
WHERE metric IN (FROM metric_names WHERE metric LIKE 'smsp__average_warps_issue_stalled_%_per_issue_active.ratio')
  -- These two repeat a part of another reason.
  AND NOT regexp_matches(metric, '_pipe_(l1tex|mio)_per_')
