-- summary: One launch has the same metric twice, with different values.
-- counts: no
--
-- ## Why it must hold
-- Two printings of one value overlap within their last digits. The `counters` view keeps the most precise one.
--
-- ## When it fires on a healthy GPU
-- Lines of several launches or runs were pasted into one file.
--
-- ## What to do
-- Put each launch into a file of its own.
SELECT
    kernel_id,
    CASE
        WHEN max(value - coalesce(rounding, 0)) - min(value + coalesce(rounding, 0)) > 1e-6 * max(abs(value)) THEN 'warning'
        ELSE 'passed'
    END AS verdict,
    concat(
        format('{} is given as {}', metric, num(min(value))), ' on line ' || arg_min(line, value),
        format(' and as {}', num(max(value))), ' on line ' || arg_max(line, value),
        '. They are probably of different launches, and only the most precise was checked. Put each launch into a file of its own.'
    ) AS message
FROM store.counters
WHERE isfinite(value)
GROUP BY kernel_id, metric
HAVING count(*) > 1
