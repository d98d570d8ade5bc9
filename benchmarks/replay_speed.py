"""Warp instructions per CPU second, start-up apart: `python benchmarks/replay_speed.py [TRACE...]`.

Without arguments it generates a trace in which no two warps are alike, so every instruction is really replayed.
Each rate is also given as a ratio to a bare Python loop that splits the same trace's lines, in the same run.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from synthetic_trace import write_trace

import replay
from replay.config import Settings
from replay.engine.bases import replay_launch
from replay.engine.launch import launches_of
from replay.importers.files import InputFile
from replay.store.folder import Store

INSTRUCTIONS = 6_000_000
ROUNDS = 3


def best_seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    seconds = []
    for _ in range(ROUNDS):
        start = clock()
        work()
        seconds.append(clock() - start)
    return min(seconds)


def split_lines(path: Path) -> None:
    with path.open() as file:
        for line in file:
            line.split()


def run_engine(store: Path, jobs: int = 1) -> tuple[int, int]:
    """From stored Parquet to timelines. Returns the instructions in all, and those that went through the engine."""
    launches = (launch for part in Store(store).parts() for launch in launches_of(part))
    with ThreadPoolExecutor(jobs) as executor:
        timelines = [replay_launch(launch, Settings(), executor) for launch in launches]
    total = sum(timeline.schedulers["warp_instructions"].sum() for timeline in timelines)
    return round(total), sum(timeline.replayed_instructions for timeline in timelines)


def measure(trace: Path, scratch: Path) -> None:
    text, store = scratch / "plain.trace", scratch / "store"
    text.write_bytes(InputFile(trace, trace.name).read_bytes())
    replay.open(text, store=store).close()
    total, replayed = run_engine(store)
    print(f"\n{trace.name}: {total:,} warp instructions, of which {replayed:,} are replayed and counted below")

    loop_rate = total / best_seconds(lambda: split_lines(text))
    rates = {
        "Python loop that splits lines": loop_rate,
        "engine: Parquet to timelines": replayed / best_seconds(lambda: run_engine(store)),
        "Parquet to findings": replayed / best_seconds(lambda: replay.analyze(store, jobs=1)),
        "trace text to findings": replayed / best_seconds(lambda: replay.analyze(text, jobs=1)),
    }
    for name, rate in rates.items():
        print(f"  {name:<32}{rate / 1e6:6.2f} million a second{rate / loop_rate:7.2f} x the loop")
    one, two = (best_seconds(lambda jobs=jobs: run_engine(store, jobs), time.perf_counter) for jobs in (1, 2))
    print(f"  {'engine on two threads':<32}{one / two:6.2f} x one thread")
    stored_bytes = sum(path.stat().st_size for path in store.rglob("*.parquet"))
    print(f"  {'store size':<32}{stored_bytes / text.stat().st_size:6.1%} of the text")


def main() -> None:
    for trace in [Path(argument) for argument in sys.argv[1:]] or [None]:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            measure(trace or write_trace(scratch / "synthetic.traceg", INSTRUCTIONS), scratch)


if __name__ == "__main__":
    main()
