"""What Nsight Compute and nvprof print: CSV, console tables and logs."""
