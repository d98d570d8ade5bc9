"""Plant one fault at a time in healthy counter sets, on the metrics that stand in an equality."""

import random
from collections import Counter

import pandas as pd
import pytest
from support.healthy import NOT_IN_AN_EQUALITY, healthy_counters

import replay

FAULTS = (2, 4, 32, 0, "swap")
HEALTHY_SETS = 20


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """What was planted in each launch, and how many findings name it. The first launches are healthy."""
    rng, folder = random.Random(1), tmp_path_factory.mktemp("planted")
    sets = [healthy_counters(rng) for _ in range(HEALTHY_SETS)]
    targets = [
        name for name, value in sets[0].items() if value and not any(part in name for part in NOT_IN_AN_EQUALITY)
    ]
    launches, faults = list(sets), [None] * len(sets)
    for metric in targets:
        for fault in FAULTS:
            values = dict(rng.choice(sets))
            if fault == "swap":
                other = rng.choice([name for name in targets if not 0.5 < values[name] / values[metric] < 2])
                values[metric], values[other] = values[other], values[metric]
            else:
                values[metric] *= fault
            launches.append(values)
            faults.append((metric, fault))
    # As an export prints them: counts whole, the rest with two decimals.
    rows = [(n, m, round(v, 2), 0.005 * (v != int(v))) for n, values in enumerate(launches) for m, v in values.items()]
    pd.DataFrame(rows, columns=["kernel_id", "metric", "value", "rounding"]).to_parquet(folder / "counters.parquet")
    alarms = replay.analyze(folder).findings.query("verdict != 'explained'")
    named = Counter(kernel_id for ids in alarms["kernel_ids"] for kernel_id in ids)
    return [(fault, named[number]) for number, fault in enumerate(faults)]


def test_healthy_sets_raise_no_alarm(planted):
    assert [findings for fault, findings in planted if fault is None] == [0] * HEALTHY_SETS


def test_at_least_95_percent_of_the_faults_are_caught(planted):
    faults = planted[HEALTHY_SETS:]
    missed = [fault for fault, findings in faults if not findings]

    print(f"{len(faults) - len(missed)} of {len(faults)} caught")
    assert len(faults) > 350
    assert len(missed) <= 0.05 * len(faults), missed


def test_one_wrong_metric_nearly_always_makes_one_finding(planted):
    counts = [findings for fault, findings in planted[HEALTHY_SETS:] if findings and fault[1] != "swap"]

    assert counts.count(1) >= 0.9 * len(counts)
