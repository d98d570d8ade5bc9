import json

import pytest
from support import SAMPLES

import replay

DRIFT = SAMPLES / "counters" / "wavefront-drift.csv"
TEN_PERCENT_OFF = "sm__inst_executed.sum 100\nsmsp__inst_executed.sum 110\nlaunch__registers_per_thread 96\n"
OWN_CHECK = """-- summary: Too many registers.
-- severity: warning
SELECT kernel_id, "launch__registers_per_thread".v AS registers, "name", registers <= 64 AS holds FROM readings;
"""


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")


def checks_found(*paths, **options):
    return replay.analyze(*paths, **options).findings["check"].tolist()


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("pyproject.toml", "[tool.other]\nreplay = 1", ["wavefront-count-drift", "time-outlier"]),
        ("pyproject.toml", '[tool.replay]\nignore = ["time-*"]', ["wavefront-count-drift"]),
        ("replay.toml", 'select = ["timing"]', ["time-outlier"]),
    ],
)
def test_the_nearest_rules_select_and_ignore(write, name, text, found):
    write(name, text)

    assert checks_found(DRIFT) == found


@pytest.mark.parametrize("tolerance", ['"15%"', "0.15"])
def test_a_tolerance_can_be_set(write, tolerance):
    lines, rules = (
        write("m.txt", TEN_PERCENT_OFF),
        write("ci.toml", f"[tolerances]\nsm-smsp-instructions-differ = {tolerance}"),
    )

    assert checks_found(lines) == ["sm-smsp-instructions-differ"]
    assert checks_found(lines, config=rules) == []


@pytest.mark.parametrize(("kernel", "code"), [("filt*", 0), ("other", 1)])
def test_a_waiver_covers_its_kernel_and_stays_in_the_report(cli, write, kernel, code):
    write(
        "replay.toml", f'[[waivers]]\ncheck = "wavefront-count-drift"\nkernel = "{kernel}"\nreason = "Shared desktop."'
    )

    run = cli("analyze", DRIFT)

    assert run.code == code
    assert ("Shared desktop." in " ".join(run.out.split())) == (code == 0)


def test_own_checks_run_and_are_explained(cli, write):
    write("replay.toml", 'check-folders = ["rules"]')
    write("rules/occupancy/register-budget.sql", OWN_CHECK)

    findings = replay.analyze(write("m.txt", TEN_PERCENT_OFF)).findings.set_index("check")

    assert findings.loc["register-budget", ["family", "verdict", "message"]].tolist() == [
        "occupancy",
        "warning",
        "Too many registers.",
    ]
    assert "Too many registers." in cli("explain", "register-budget").out


@pytest.mark.parametrize(
    "sql",
    [
        "SELEC 1",
        "SELECT kernel_id FROM readings",
        "SELECT true AS holds",
        "SELECT kernel_id, 'fine' AS verdict FROM kernels",
        "COPY (SELECT 1) TO 'written.csv'",
        "WITH x AS (COPY (SELECT 1) TO 'written.csv') SELECT 0 AS kernel_id, true AS holds",
        "SELECT 0 AS kernel_id, true AS holds; COPY (SELECT 1) TO 'written.csv'",
        "SELECT 0 AS kernel_id, true AS holds FROM enable_logging(storage := 'file', storage_path := 'written.csv')",
    ],
)
def test_a_broken_check_is_named_stops_no_other_and_writes_nothing(cli, write, tmp_path, sql):
    write("replay.toml", 'check-folders = ["rules"]')
    write("rules/broken.sql", sql)

    run = cli("analyze", DRIFT, "--format", "json")

    result = json.loads(run.out)
    assert (run.code, len(result["findings"])) == (2, 2)
    assert "The check broken could not run" in result["problems"][0]["message"]
    assert not list(tmp_path.rglob("written*"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("select = [", "Cannot read the rules"),
        ("selct = []", "no setting 'selct'"),
        ('ignore = "timing"', "must be a list"),
        ('ignore = ["time-outlyer"]', "the nearest is time-outlier"),
        ('ignore = ["*"]', "no check to run"),
        ("tolerances = { samples-missing = 30 }", "below 100%"),
        ('tolerances = { stall-other = "5%" }', "has no tolerance"),
        ('waivers = [{ check = "time-outlier", kernel = "*" }]', "a reason"),
        ('check-folders = ["nowhere"]', "does not exist"),
    ],
)
def test_wrong_rules_are_refused(cli, write, text, complaint):
    write("replay.toml", text)

    run = cli("analyze", DRIFT)

    assert run.code == 2
    assert complaint in run.err
