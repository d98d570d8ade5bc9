"""Cut one scheduler's timeline down to a window of cycles."""

import pyarrow as pa

from replay.engine.results import state_columns
from replay.errors import NotReplayableError, UsageError
from replay.findings import SchedulerTimeline, WarpState
from replay.pipeline.replaying import Replayer

DEFAULT_CYCLES = 256


def scheduler_timeline(
    replayer: Replayer, sm: int | None, smsp: int | None, start: int | None, stop: int | None, length: int
) -> SchedulerTimeline:
    """Of the first launch that can be replayed. Left open, the first busy scheduler is shown from its start,
    for `length` cycles."""
    refusal = None
    for launch, timeline in replayer.timelines("Replaying"):
        if isinstance(timeline, NotReplayableError):
            refusal = refusal or f"{launch.row['name']} has no timeline: {timeline}"
            continue
        busy = list(zip(*(axis.tolist() for axis in timeline.schedulers["warps"].nonzero()), strict=True))
        chosen = next((pair for pair in busy if sm in (None, pair[0]) and smsp in (None, pair[1])), None)
        if chosen is None:
            raise UsageError(
                f"No warp ran there. The first busy scheduler is --sm {busy[0][0]} --smsp {busy[0][1]}, "
                f"and the last --sm {busy[-1][0]} --smsp {busy[-1][1]}."
            )
        span = timeline.span(*chosen)
        start = span.start if start is None else start
        window = range(start, min(span.stop, start + length if stop is None else stop))
        if not window or window.stop <= span.start:
            raise UsageError(f"That scheduler holds warps in cycles {span.start}:{span.stop}. Pick --cycles there.")
        rows = pa.table(state_columns(timeline, next(timeline.states(chosen[0], window)))).to_pylist()
        states = [
            WarpState(row["warp"], row["start_cycle"], row["cycles"], row["reason"], row["pc"])
            for row in rows
            if row["smsp"] == chosen[1]
        ]
        notes = list(launch.notes)
        if timeline.is_shortened:
            notes.append("The launch was replayed in short, with fewer blocks or loop passes; this is that replay.")
        if len(replayer.selected) > 1:
            notes.append(f"This is one of {len(replayer.selected)} launches. Pick another with --kernel or --launch.")
        gpu = timeline.program.gpu.name
        return SchedulerTimeline(
            launch.kernel_id,
            launch.row["name"],
            timeline.basis,
            gpu,
            chosen[0],
            chosen[1],
            window,
            span,
            tuple(states),
            tuple(notes),
        )
    raise UsageError(refusal or "There is no kernel to show. Give a trace, a listing or a report with machine code.")
