"""Translate profiler files into store tables. Importers never repair a number."""
