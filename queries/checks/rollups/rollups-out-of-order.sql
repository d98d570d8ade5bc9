-- summary: A counter's minimum, mean, maximum and sum are not in that order.
-- applies: ncu
-- needs: sm__cycles_active.min, sm__cycles_active.avg, sm__cycles_active.max, sm__cycles_active.sum
-- follows: rollup-differs-from-units, sm-smsp-instructions-differ, smsp-cycles-exceed-sm, sm-cycles-exceed-smsp
-- grade: exact
--
-- ## Why it must hold
-- They are computed from the same per-unit values, and counts are not negative. Counters that the profiler derives by
-- subtraction can be negative, and are left out when they are.
--
-- ## What to do
-- Look for swapped columns or lost unit prefixes, and export the metrics again.
WITH pairs AS (
    SELECT kernel_id, counter, unnest([
        {'low': 'min', 'a': min, 'high': 'avg', 'b': avg},
        {'low': 'avg', 'a': avg, 'high': 'max', 'b': max},
        {'low': 'min', 'a': min, 'high': 'max', 'b': max},
        {'low': 'max', 'a': max, 'high': 'sum', 'b': sum},
        {'low': 'avg', 'a': avg, 'high': 'sum', 'b': sum},
        {'low': 'min', 'a': min, 'high': 'sum', 'b': sum}
    ], max_depth := 2)
    FROM metric_rollups
    WHERE least(min.v, avg.v, max.v, sum.v) >= 0
)
SELECT
    kernel_id,
    excess(a, b) AS deviation,
    format(
        '{0}.{1} is {2}, above {0}.{3} at {4}. Both come from the same per-unit values, so one was swapped, rescaled or taken '
        || 'from another launch. Export them again.', counter, low, num(a.v), high, num(b.v)
    ) AS message
FROM pairs
QUALIFY row_number() OVER (PARTITION BY kernel_id ORDER BY deviation DESC NULLS LAST, counter) = 1
