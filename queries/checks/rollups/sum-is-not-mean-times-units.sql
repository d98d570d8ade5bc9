-- summary: A counter's sum is not its mean times the number of units.
-- applies: ncu
-- needs: sm__cycles_active.sum, sm__cycles_active.avg, device__attribute_multiprocessor_count
-- follows: rollups-out-of-order, rollup-differs-from-units, sm-smsp-instructions-differ, smsp-cycles-exceed-sm, sm-cycles-exceed-smsp
-- grade: exact
--
-- ## Why it must hold
-- The mean is over all units, idle ones included. There is one `sm` and one `l1tex` per SM, and one `smsp` per
-- scheduler. Where the number of units is not known, sum / mean must still be a whole number, and the same for all
-- counters of a unit.
--
-- ## What to do
-- Check that both figures are of the same launch and GPU, and export them again.
WITH
quotients AS (
    SELECT kernel_id, counter, sum, avg, split_part(counter, '__', 1) AS unit, per(sum, avg) AS quotient,
           CASE WHEN unit = 'smsp' THEN schedulers ELSE 1 END AS per_sm,
           CASE WHEN unit IN ('sm', 'smsp', 'l1tex') THEN sms * per_sm END AS known,
           "device__attribute_multiprocessor_count".v * per_sm AS on_device
    FROM metric_rollups JOIN readings USING (kernel_id)
    WHERE sum IS NOT NULL AND avg IS NOT NULL AND greatest(sum.v, avg.v) > 0 AND (known IS NOT NULL OR avg.v > 0)
),
counted AS (
    SELECT *, CASE
        WHEN known IS NOT NULL AND abs(quotient.v - on_device) < abs(quotient.v - known) THEN on_device
        ELSE coalesce(known, per_sm * greatest(1, round(arg_min(quotient.v, (quotient.hi - quotient.lo) / quotient.v) OVER same_unit / per_sm)))
    END AS units
    FROM quotients
    WINDOW same_unit AS (PARTITION BY kernel_id, unit)
)
SELECT
    kernel_id,
    gap(sum, scaled(avg, units)) AS deviation,
    format(
        '{0}.sum is {1}, but {0}.avg {2} x {3} units = {4}{5}. One is rescaled or of another launch or GPU. Export both again.',
        counter, num(sum.v), num(avg.v), num(units), num(avg.v * units),
        CASE WHEN known IS NULL THEN ' (the nearest whole number of units)' ELSE '' END
    ) AS message
FROM counted
QUALIFY row_number() OVER (PARTITION BY kernel_id ORDER BY deviation DESC NULLS LAST, counter) = 1
