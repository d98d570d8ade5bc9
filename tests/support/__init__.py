"""What several test files share."""

from pathlib import Path

import pytest

import replay

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_traces"


def rows(query, *paths, **options):
    with replay.open(*paths, **options) as profile:
        return list(profile.sql(query).itertuples(index=False, name=None))


def refusal(*paths):
    """The error that reading these paths gives."""
    with pytest.raises(replay.InputError) as raised:
        replay.open(*paths)
    return raised.value


def reason_cycles(*paths, **options):
    return dict(rows("SELECT reason, sum(warp_cycles) FROM replay_stalls GROUP BY ALL", *paths, **options))
