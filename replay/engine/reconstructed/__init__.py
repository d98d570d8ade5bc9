"""Timelines from a report's machine code and per-instruction counts: both the paths and the timing are modelled."""
