"""Read the SASS traces of Accel-Sim's NVBit tracer."""
