"""Timelines from warp traces: modelled where the trace has no issue cycles, recorded where it has."""
