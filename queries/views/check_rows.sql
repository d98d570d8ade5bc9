-- summary: What the checks returned, with each deviation turned into a verdict by its check's grade and tolerance.
-- materialize: yes
WITH limited AS (
    SELECT
        check_output.*,
        grade,
        -- Reports keep some values in single precision.
        coalesce(check_output.tolerance, check_list.tolerance) + 1e-6 AS allowed,
        CASE WHEN is_noisy THEN noise ELSE 0 END AS added_noise
    FROM check_output JOIN check_list USING (check_id) JOIN readings USING (kernel_id)
    WHERE verdict IS NOT NULL OR NOT isnan(deviation)
)
SELECT
    kernel_id,
    check_id,
    CASE
        WHEN verdict IS NOT NULL THEN verdict
        WHEN deviation <= allowed + added_noise THEN 'passed'
        WHEN grade = 'exact' THEN 'error'
        -- No noise between passes has been seen to reach 20%.
        WHEN grade = 'passes' AND deviation > greatest(0.2, 1.5 * allowed) + added_noise THEN 'error'
        ELSE 'warning'
    END AS verdict,
    message,
    cause,
    coalesce(weight, deviation) AS weight
FROM limited
