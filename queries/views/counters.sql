-- summary: The profiler's metrics: one row per kernel and metric. Of repeats, the most precise is kept.
-- materialize: yes
--
-- ## Columns
-- kernel_id: The launch.
-- metric: The vendor's name for it.
-- value: In base units: ns, bytes, cycles, Hz.
-- unit: The base unit, where the input names one.
-- rounding: Half the last printed digit; 0 for an exact value.
SELECT kernel_id, metric, value, unit, coalesce(rounding, 0) AS rounding
FROM store.counters ANTI JOIN repeated_readings USING (kernel_id, metric)
UNION ALL
SELECT kernel_id, metric, value, unit, rounding
FROM repeated_readings
QUALIFY row_number() OVER (PARTITION BY kernel_id, metric ORDER BY isfinite(value) DESC, rounding, line, value) = 1
