"""Run the SQL of `queries/` over the store's tables, in DuckDB."""
