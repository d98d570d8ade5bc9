"""One cause is one finding."""

import pytest
from support import SAMPLES, rows
from support.traces import VECTOR_ADD, trace_text

import replay

COUNTERS = SAMPLES / "counters"


def summary(*paths):
    return replay.analyze(*paths).findings[["verdict", "check", "kernel_ids"]].to_numpy().tolist()


def test_drift_is_one_finding_and_preemption_another():
    assert summary(COUNTERS / "wavefront-drift.csv") == [
        ["error", "wavefront-count-drift", [0, 1, 2, 3, 4, 8]],
        ["warning", "time-outlier", [11]],
    ]


def test_rules_that_one_fault_breaks_make_one_finding():
    findings = replay.analyze(COUNTERS / "instructions-times-four.txt").findings.query("verdict != 'explained'")

    assert list(findings["check"]) == ["sm-smsp-instructions-differ"]
    assert "also breaks: sum-is-not-mean-times-units" in findings["message"].iloc[0]


def test_what_is_wrong_is_not_also_explained(write):
    path = write("m.txt", "sm__cycles_active.sum 1000\nsmsp__cycles_active.sum 8000\n")

    assert summary(path) == [["error", "smsp-cycles-exceed-sm", [0]]]


def test_finding_no_nan_is_not_having_checked(write):
    analysis = replay.analyze(write("m.txt", "sm__cycles_active.sum 1000\n"))

    assert (analysis.checks["passed"], analysis.exit_code("never")) == (0, 2)
    assert "NOTHING CHECKED" in str(analysis)
    assert "ncu --set full" in str(analysis)


def test_checks_on_the_model_are_told_apart_from_checks_on_the_input():
    analysis = replay.analyze(SAMPLES / "listings")

    assert analysis.checks["passed"] == analysis.checks["passed_on_replay"] > 0
    assert str(analysis).startswith("REPLAYED")


@pytest.mark.parametrize(
    ("profiled", "arch", "verdicts"),
    [
        ("kernel(float *)", "sm_86", [("error",)]),
        ("_Z6kernelPf", "sm_80", [("error",)]),
        ("void kernel<double>(double *)", "sm_80", []),
        ("other_kernel(float *)", "sm_80", []),
        ("kernel(float *)", "sm_61", []),
    ],
)
def test_a_trace_is_held_only_against_the_same_kernel(write, profiled, arch, verdicts):
    write("profile/kernels.csv", f"name,arch\n{profiled},{arch}\n")
    profile = write("profile/counters.csv", "metric,value\ninst_executed,700\n").parent
    trace = write("k.traceg", trace_text([[VECTOR_ADD]]))

    query = "SELECT verdict FROM check_results WHERE check_id = 'trace-differs-from-counters'"
    assert rows(query, trace, profile) == verdicts
