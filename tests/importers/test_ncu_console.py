import pytest
from support import refusal, rows

KERNEL = "  scale<2>(float *, int) (5, 1, 1)x(64, 2, 1), Context 1, Stream 7, Device 0, CC 9.0\n"
SECTION = "    Section: GPU Speed Of Light Throughput\n"


def line(label, unit="", *values):
    return f"    {label:<30} {unit:>12}" + "".join(f" {value:>12}" for value in values) + "\n"


RULER = line("-" * 30, "-" * 12, "-" * 12)
HEADER = line("Metric Name", "Metric Unit", "Metric Value")
BODY = line("Elapsed Cycles", "cycle", "12,345") + line("Duration", "usecond", "8.25")
NAMED = line("gpc__cycles_elapsed.max", "cycle", "12345") + line("gpu__time_duration.sum", "us", "8.25")
TABLE = RULER + HEADER + RULER + BODY + RULER
CLEAN = "[41] secret-app@secret-host\n" + KERNEL + SECTION + TABLE
ADVICE = RULER + line("Location", "Kind", "Count") + RULER + line("a.cu", "load", "3") + RULER
FORMS = {
    "clean": CLEAN,
    "old": "  scale(float*), 2021-May-27 17:48:17, Context 1, Stream 7\n    Section: GPU Speed Of Light\n"
    + (RULER + BODY + RULER),
    "raw-page": KERNEL + HEADER + RULER + NAMED + "\n",
    "program-output": "Duration us 3\n" + CLEAN.replace("    Duration", "sum = 3\n    Duration") + "Duration us 4\n",
    "long-log": "step 1 of many, all is well\n" * 20_000 + CLEAN,
    "other-table": CLEAN + "    OPT   See below.\n" + ADVICE,
    "french": CLEAN.replace("12,345", "12 345").replace("8.25", "8,25"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "spaces-collapsed": "\n".join(" ".join(text.split()) for text in CLEAN.split("\n")),
    "excerpt": SECTION + TABLE,
    "excerpt-without-section": HEADER + RULER + BODY,
    "markdown": "| Metric Name | Metric Unit | Metric Value |\n|---|---|---|\n"
    "| Elapsed Cycles | cycle | 12,345 |\n| gpu__time_duration.sum | us | 8.25 |\n",
    "line-below-a-table": CLEAN.replace(line("Duration", "usecond", "8.25"), "") + "gpu__time_duration.sum us 8.25\n",
    "no-break-spaces": CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
    "rows-alone": BODY,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counters(write, form):
    assert rows("SELECT kernel_id, metric, value, rounding FROM counters ORDER BY 2", write("p.txt", FORMS[form])) == [
        (0, "gpc__cycles_elapsed.max", 12345, 0),
        (0, "gpu__time_duration.sum", 8250, 5),
    ]


def test_the_kernel_line_describes_the_launch(write):
    launch = ("scale<2>(float *, int)", "sm_90", 5, 2, "ncu-text")

    assert rows("SELECT name, arch, grid_x, block_y, format FROM kernels", write("p.txt", CLEAN * 2)) == [launch] * 2


def test_a_summary(write):
    ruler = line("-" * 30, *["-" * 12] * 4)
    text = "  k(int) (1, 1, 1)x(32, 1, 1), Device 0, CC 8.6, Invocations 4\n" + SECTION + ruler
    path = write("p.txt", text + line("Duration", "ms", "1.00", "3.00", "1.50") + ruler)

    assert rows("SELECT value FROM counters ORDER BY metric", path) == [(1.5e6,), (4,)]
    assert rows("SELECT label, value FROM unit_values ORDER BY instance", path) == [("min", 1e6), ("max", 3e6)]


def test_a_wrapped_text_is_joined(write):
    text = KERNEL + RULER + line("device__attribute_display_name", "", "NVIDIA RTX") + line("", "", "A6000") + RULER

    assert rows("SELECT device FROM kernels", write("p.txt", text)) == [("NVIDIA RTX A6000",)]


def test_a_wrapped_name_is_joined(write):
    name = "smsp__thread_inst_executed_pred_on.sum"
    path = write("p.txt", KERNEL + RULER + line(name[:30], "inst", "7") + line(name[30:]) + RULER)

    assert rows("SELECT metric, value FROM counters", path) == [(name, 7)]


@pytest.mark.parametrize(
    ("text", "line_number"),
    [
        pytest.param(CLEAN.removesuffix(RULER), 8, id="no-last-ruler"),
        pytest.param(CLEAN.removesuffix(RULER)[:-2], 8, id="inside-a-value"),
        pytest.param(CLEAN + KERNEL, 10, id="after-a-kernel-line"),
        pytest.param(FORMS["raw-page"][:-3], 5, id="raw-page"),
        pytest.param(HEADER + RULER + BODY[:-2], 4, id="excerpt"),
    ],
)
def test_a_cut_table_is_refused(write, text, line_number):
    assert refusal(write("p.txt", text)).line == line_number


@pytest.mark.parametrize(
    ("message", "says"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", "as root"),
        ("==PROF== Report: /home/secret/a.ncu-rep", ".ncu-rep"),
        ("==WARNING== No kernels were profiled.", "--target-processes"),
        ("==ERROR== './secret' does not exist", "an error here"),
        ("", "ends before"),
    ],
)
def test_a_log_without_metrics_says_why(write, message, says):
    error = refusal(write("p.log", f"==PROF== Connected to process 4 (/bin/secret)\n{message}\n"))

    assert says in error.message
    assert "secret" not in error.message


def test_metric_lines_below_a_log_line_are_still_read(write):
    assert rows("SELECT value FROM counters", write("p.txt", "==PROF== Disconnected\nsm__x.sum 3\n")) == [(3,)]
