"""The Parquet store: its schemas, its parts and atomic writes."""
