"""Read the output of rocprof, rocprofv2, rocprofv3 and rocprofiler-compute."""
