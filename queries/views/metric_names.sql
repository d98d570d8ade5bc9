-- summary: The distinct metrics. Matching a pattern here is far cheaper than on millions of readings.
-- materialize: yes
SELECT DISTINCT metric FROM finite_counters
