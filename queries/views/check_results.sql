-- summary: The verdict of each check on each launch that it applies to.
-- materialize: yes
--
-- ## Columns
-- kernel_id: The launch.
-- check_id: The check, as `replay explain` takes it.
-- family: Its family.
-- verdict: `error`, `warning`, `explained`, `passed` or `skipped`.
-- origin: `input`, or `replayed` for a launch with no counters of its own, whose replayed counters passed the check.
-- message: What the check found, unless it passed or was skipped.
WITH
worst AS (
    SELECT kernel_id, check_id, verdict, message
    FROM check_rows WHERE verdict <> 'passed'
    QUALIFY row_number() OVER (PARTITION BY kernel_id, check_id ORDER BY verdict_rank(verdict), weight DESC, message) = 1
    UNION ALL
    SELECT kernel_id, check_id, 'passed', NULL FROM check_rows GROUP BY kernel_id, check_id HAVING bool_and(verdict = 'passed')
)
SELECT
    subject.kernel_id,
    check_list.check_id,
    family,
    coalesce(own.verdict, replayed.verdict, 'skipped') AS verdict,
    CASE WHEN own.verdict IS NULL AND replayed.verdict IS NOT NULL THEN 'replayed' ELSE 'input' END AS origin,
    own.message
FROM (SELECT kernel_id, tool, CASE WHEN tool IS NULL THEN -1 - kernel_id END AS replay_id FROM subjects WHERE kernel_id >= 0) AS subject
CROSS JOIN check_list
LEFT JOIN worst AS own ON own.kernel_id = subject.kernel_id AND own.check_id = check_list.check_id
LEFT JOIN (FROM worst WHERE verdict = 'passed') AS replayed ON replayed.kernel_id = replay_id AND replayed.check_id = check_list.check_id
WHERE own.verdict IS NOT NULL OR replayed.verdict IS NOT NULL OR list_contains(applies, tool)
