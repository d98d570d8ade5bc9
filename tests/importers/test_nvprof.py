import pytest
from support import refusal, rows

START = "==7== NVPROF is profiling process 7, command: ./secret\n==7== Profiling result:\n"
HEADING = 'Device "Tesla K40c (0)"\n    Kernel: scale(float*, int)\n'
METRICS = f"""{START}==7== Metric result:
Invocations           Metric Name    Metric Description         Min         Max         Avg
{HEADING}          3        gld_throughput   Global Load (L1, 2)  512.00MB/s  2.0000GB/s  1.5000GB/s
          3      dram_utilization    Memory Utilization     Low (2)     Low (2)     Low (2)
          3           stall_other         Stall (Other)      10.00%      30.00%      20.25%
"""
EVENTS = f"""{START}==7== Event result:
Invocations       Event Name         Min         Max         Avg       Total
{HEADING}          3   warps_launched          10          12          10          32
"""
ROW = '"Tesla K40c (0)","scale(float*, int)",3'
CSV = f"""{START}"Device","Kernel","Invocations","Event Name","Min","Max","Avg","Total"
{ROW},"warps_launched",10,12,10,32

==7== Metric result:
"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"
{ROW},"gld_throughput","Global Load",512.00MB/s,2.0000GB/s,1.5000GB/s
{ROW},"dram_utilization","Memory Utilization","Low (2)","Low (2)","Low (2)"
{ROW},"stall_other","Stall (Other)",10.00%,30.00%,20.25%
"""
TIMES = f"{START}            Type  Time(%)      Time     Calls  Name\n GPU activities:  100.00%  2.1us  3  scale\n"
TRACE_CSV = f"""{START}"Device","Context","Stream","Kernel","Correlation_ID","ipc","gld_throughput"
,,,,,,MB/s
"Tesla V100-PCIE-16GB (0)","1","7","_Z1kv",11,0.125,2.000000
"Tesla V100-PCIE-16GB (0)","1","7","_Z1kv",12,0.250,4.000000
"""
TRACE_TEXT = f"""{START}         Device   Context    Stream     Kernel         ipc  gld_throughput
Tesla V100-PCIE         1         7      _Z1kv       0.125      2.0000MB/s
Tesla V100-PCIE         1         7      _Z1kv       0.250      4.0000MB/s
"""


@pytest.mark.parametrize("text", [METRICS + TIMES + EVENTS, CSV], ids=["text", "csv"])
def test_runs_and_tables_of_one_kernel_make_one_kernel(write, text):
    path = write("p.txt", text)

    assert rows("SELECT name, device, arch FROM kernels", path) == [("scale(float*, int)", "Tesla K40c", "sm_35")]
    assert rows("SELECT metric, value, rounding FROM counters ORDER BY 1", path) == [
        ("dram_utilization", 2, 0),
        ("gld_throughput", 1.5 * 2**30, 0.00005 * 2**30),
        ("invocations", 3, 0),
        ("stall_other", 20.25, 0.005),
        ("warps_launched", 10, 1),
    ]
    extremes = "SELECT label, value FROM unit_values WHERE metric = 'gld_throughput' ORDER BY instance"
    assert rows(extremes, path) == [("min", 2**29), ("max", 2**31)]


@pytest.mark.parametrize("text", [TRACE_TEXT, TRACE_CSV], ids=["text", "csv"])
def test_a_trace_has_a_kernel_for_each_launch(write, text):
    query = "SELECT mangled_name, arch, value FROM counters JOIN kernels USING (kernel_id) ORDER BY launch, metric"

    assert rows(query, write("p.txt", text)) == [("_Z1kv", "sm_70", value) for value in (2**21, 0.125, 2**22, 0.25)]


def test_a_repeated_metric_has_one_pair_of_extremes(write):
    assert rows("SELECT count(*) FROM unit_values", write("p.txt", EVENTS * 2)) == [(2,)]


@pytest.mark.parametrize(
    ("warning", "count"),
    [("One or more events or metrics overflowed.", 1), ("These counters overflowed: inst_issued, inst_fp_32", 2)],
)
def test_an_overflow_marks_the_kernels_of_its_run(write, warning, count):
    other = EVENTS.replace("==7==", "==8==").replace("scale", "other")
    path = write("p.txt", f"{METRICS}==7== Warning: {warning}\n{other}")

    assert rows("SELECT kernel_id, value FROM counters WHERE metric LIKE 'nvprof_over%'", path) == [(0, count)]
    assert rows("SELECT line FROM import_notes WHERE note LIKE '%overflowed%'", path) == [(10,)]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        pytest.param(METRICS[:-3], 9, "cut short", id="text-in-a-value"),
        pytest.param(METRICS[:-20], 9, "cut short", id="text-in-a-row"),
        pytest.param(METRICS + "    Kernel: next()\n", 10, "breaks off", id="after-a-heading"),
        pytest.param(CSV[:-3], 10, "cut short", id="csv-in-a-value"),
        pytest.param(TRACE_TEXT[:-4], 5, "cut short", id="trace"),
        pytest.param(TIMES, None, "--metrics all", id="times-alone"),
        pytest.param(START + "==7== Warning: Skipping profiling on device 0 since", 3, "ncu", id="device-skipped"),
    ],
)
def test_what_cannot_be_read_in_full_is_refused(write, text, line, says):
    error = refusal(write("p.txt", text))

    assert (error.line, says in error.message, "secret" in error.message) == (line, True, False)


def test_a_stall_name_is_explained_by_compute_capability(cli):
    assert "5.x and 6.x (inferred): no_instruction and branch_resolving" in cli("explain", "stall_inst_fetch").out
