"""The way through: files, store, engine, SQL."""
