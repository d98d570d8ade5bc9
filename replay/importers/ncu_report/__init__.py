"""Read Nsight Compute's binary reports."""
