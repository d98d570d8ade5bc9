"""Read the store's input tables as users write them, in Parquet or CSV."""
