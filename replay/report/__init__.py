"""Show results. Reports compute nothing."""
