"""Rebuild each scheduler's issue timeline from the store's tables. No file format and no SQL is known here."""
