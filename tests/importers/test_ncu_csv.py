import math

import pytest
from support import refusal, rows

IDENTITY = '"ID","Process ID","Process Name","Host Name","Kernel Name","Block Size","Grid Size","Device","CC"'
HEADER = f'{IDENTITY},"Section Name","Metric Name","Metric Unit","Metric Value","Rule Name","Rule Description"\n'
SPEED = "GPU Speed Of Light Throughput"
COUNTERS = "SELECT metric, value, rounding FROM counters WHERE kernel_id = 0 ORDER BY metric"


def launch(number=0):
    return f'"{number}","41","secret-app","secret-host","scale(float *, int)","(64, 2, 1)","(5, 1, 1)","0","8.6"'


def row(label, unit, value, section=SPEED, number=0):
    return f'{launch(number)},"{section}","{label}","{unit}","{value}",\n'


def raw(names, units, *launches):
    def cells(texts):
        return ",".join(f'"{text}"' for text in texts)

    lines = [f"{IDENTITY},{cells(names)}", cells([""] * 9 + units)]
    return "\n".join(lines + [f"{launch(n)},{cells(values)}" for n, values in enumerate(launches)]) + "\n"


BODY = row("Elapsed Cycles", "cycle", "12,345") + row("Duration", "usecond", "8.25")
RULE = f'{launch()},"SpeedOfLight","","","","SOLBottleneck","Look at the memory, then at the pipes."\n'
FORMS = {
    "clean": HEADER + BODY,
    "rules": HEADER + RULE + BODY + RULE,
    "rule-over-two-lines": HEADER + BODY + RULE.replace(", then", ",\nthen"),
    "program-output": 'a "b\n1,2\n==PROF== Disconnected\nno line feed' + HEADER + BODY + '3,4\n"done" in 2 s\n',
    "long-log": "step 1 of many, all is well\n" * 20_000 + HEADER + BODY,
    "german": HEADER + BODY.replace("12,345", "12.345").replace("8.25", "8,25"),
    "french": HEADER + BODY.replace("12,345", "12\N{NARROW NO-BREAK SPACE}345").replace("8.25", "8,25"),
    "semicolons": (HEADER + BODY).replace('","', '";"').replace('",\n', '";\n'),
    "utf-16": (HEADER + BODY).replace("\n", "\r\n").encode("utf-16"),
    "header-twice": HEADER + BODY.replace("\n", "\n" + HEADER, 1),
    "old-section": HEADER + BODY.replace(SPEED, "GPU Speed Of Light"),
    "raw": raw(["gpc__cycles_elapsed.max", "gpu__time_duration.sum"], ["cycle", "us"], ["12,345", "8.25"]),
    "gui": "\ufeffID,Function Name,Process,gpc__cycles_elapsed.max [cycle],gpu__time_duration.sum [us]\n"
    '0,scale,[41] secret-app,"12,345 {6}",8.25\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counters(write, form):
    path = write("p.csv", FORMS[form])

    assert rows(COUNTERS, path) == [("gpc__cycles_elapsed.max", 12345, 0), ("gpu__time_duration.sum", 8250, 5)]


def test_the_launch_is_described_and_private_names_stay_out(write):
    failed = "==ERROR== secret-app returned an error code (9)\n"
    path = write("p.csv", failed + HEADER + BODY + row("Registers Per Thread", "register/thread", "40", "Occupancy"))
    query = "SELECT name, arch, grid_x, block_y, registers_per_thread, format FROM kernels"

    assert rows(query, path) == [("scale(float *, int)", "sm_86", 5, 2, 40, "ncu-csv")]
    assert rows("SELECT line, note LIKE '%ended with an error%', note LIKE '%secret%' FROM import_notes", path) == [
        (1, True, False)
    ]


def test_a_label_is_told_by_its_section_and_unit(write):
    body = row("Memory Throughput", "%", "50") + row("Memory Throughput", "Gbyte/s", "1.50", "Memory Workload Analysis")

    assert rows(COUNTERS, write("p.csv", HEADER + body + row("Duration", "us", "2.00", "Mine"))) == [
        ("Mine: Duration", 2000, 5),
        ("dram__bytes.sum.per_second", 1.5e9, 5e6),
        ("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", 50, 0.005),
    ]


def test_missing_values_nan_text_and_instances(write):
    names = ["a__x.sum", "a__y.sum", "launch__func_cache_config", "a__z.sum", "a__w.sum"]
    path = write("p.csv", raw(names, [""] * 5, ["n/a", "(!) nan", "CachePreferNone", "3 (1; 2)", "4.00; 5.00"]))

    (_, nan, _), total = rows(COUNTERS, path)
    assert math.isnan(nan)
    assert total == ("a__z.sum", 3, 0)
    assert rows("SELECT text FROM text_values", path) == [("CachePreferNone",)]
    assert rows("SELECT value FROM unit_values ORDER BY metric, instance", path) == [(4,), (5,), (1,), (2,)]


def test_six_decimals_have_a_point_in_every_locale(write):
    path = write("p.csv", raw(["a__x.avg", "launch__grid_size"], ["", ""], ["1.250000", "4.096"]))

    assert rows("SELECT value FROM counters ORDER BY metric", path) == [(1.25,), (4096,)]


def test_a_summary_keeps_its_extremes(write):
    text = '"Kernel Name","Invocations","Section Name","Metric Name","Metric Unit","Minimum","Maximum","Average"\n'
    path = write("p.csv", text + f'"k","3","{SPEED}","Elapsed Cycles","cycle","10.00","13.00","11.00"\n')

    assert rows(COUNTERS, path) == [("gpc__cycles_elapsed.max", 11, 1), ("invocations", 3, 0)]
    assert rows("SELECT instance, label, value FROM unit_values ORDER BY 1", path) == [(0, "min", 10), (1, "max", 13)]


def test_concatenated_runs_stay_apart(write):
    assert rows("SELECT count(*) FROM kernels", write("p.csv", (HEADER + BODY) * 2)) == [(2,)]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        pytest.param((HEADER + BODY)[:-4], 3, "cut short", id="inside-a-value"),
        pytest.param((HEADER + BODY)[:-8], 3, "cut short", id="before-a-value"),
        pytest.param(HEADER + launch() + "\n" + BODY, 2, "cut short", id="short-row"),
        pytest.param(HEADER + BODY + row("Elapsed Cycles", "cycle", "9", number=1), 4, "1 of 2", id="between-rows"),
        pytest.param(HEADER + BODY.replace('"41"', '"x"', 1), 3, "one ID", id="two-launches-with-one-id"),
        pytest.param(HEADER, 1, "no metric", id="header-alone"),
        pytest.param(HEADER + BODY.replace("8.25", "8.2x"), 3, "not a number", id="damaged-value"),
        pytest.param(HEADER + BODY.replace('"12,345"', "12,345"), 2, "quotes", id="unquoted-thousands"),
        pytest.param(HEADER + BODY + row("Duration", "us", "8,25"), 4, "decimal marks", id="two-locales"),
        pytest.param(f'{IDENTITY},"gpu__time_duration.sum"\n{launch()},"2"\n', 2, "units", id="no-unit-row"),
    ],
)
def test_damage_is_refused_with_its_line(write, text, line, says):
    error = refusal(write("p.csv", text))

    assert (error.line, says in error.message, "secret" in error.message) == (line, True, False)
