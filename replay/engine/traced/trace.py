"""Load a launch's warp trace into arrays in which each warp's instructions stand together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from replay.arch.architecture import WARP_LANES
from replay.engine.arrays import bounds, ranges, run_bounds
from replay.engine.launch import Launch
from replay.engine.program import Program
from replay.engine.sm.layout import NONE, WARP

_MAX_WARPS_PER_BLOCK = 32
_RUN = np.dtype([(name, "i8") for name in ("block", "warp", "sm", "smsp", "length")])


@dataclass(frozen=True)
class Warps:
    """The warps of a trace, by block and then by number."""

    records: Any  # WARP
    sms: Any  # NONE where the trace does not say
    block_bounds: Any
    order: Any | None  # the trace's rows, warp by warp; None if they already stand so

    def arranged(self, column: Any) -> Any:
        return column if self.order is None else column[self.order]


def whole_numbers(rows: pa.Table, name: str, missing: int = NONE) -> Any:
    column = rows[name]
    if column.null_count == len(column):
        return np.full(len(column), missing, column.type.to_pandas_dtype())
    return (column.fill_null(missing) if column.null_count else column).to_numpy()


def masks_of(rows: pa.Table, launch: Launch) -> Any:
    return whole_numbers(rows, "mask", (1 << min(launch.row["wave_size"] or WARP_LANES, 64)) - 1)


def count_threads(program: Program, stream: Any, masks: Any) -> Any:
    return np.bincount(stream, np.bitwise_count(masks), len(program))


def runs_of(rows: pa.Table) -> Any:
    """The stretches of rows that belong to one warp."""
    keys = [whole_numbers(rows, name) for name in _RUN.names[:-1]]  # type: ignore[index]
    edges = run_bounds(*keys)
    return np.rec.fromarrays([*(key[edges[:-1]] for key in keys), np.diff(edges)], dtype=_RUN)


def group_warps(runs: Any, launch: Launch) -> Warps:
    """Without a `block` column a warp's number counts through the kernel, or through its scheduler."""
    per_block = launch.warps_per_block
    is_placed_only = runs["block"][0] == NONE and runs["sm"][0] != NONE
    if runs["block"][0] == NONE:
        per_block = per_block or _MAX_WARPS_PER_BLOCK
        blocks, numbers = runs["warp"] // per_block, runs["warp"]
    else:
        blocks = runs["block"]
        numbers = blocks * max(per_block or 0, runs["warp"].max() + 1) + runs["warp"]
    keys = (runs["smsp"], numbers, *((blocks, runs["sm"]) if is_placed_only else (runs["sm"], blocks)))
    by_warp = np.lexsort(keys)
    edges = run_bounds(*(key[by_warp] for key in keys))
    firsts = by_warp[edges[:-1]]
    positions = bounds(runs["length"][by_warp])[edges]

    records = np.zeros(len(firsts), WARP)
    records["number"], records["smsp"], records["weight"] = numbers[firsts], runs["smsp"][firsts], 1
    records["begin"], records["end"] = positions[:-1], positions[1:]
    is_in_order = bool((np.diff(by_warp) == 1).all())
    order = None if is_in_order else ranges(bounds(runs["length"])[by_warp], runs["length"][by_warp])
    return Warps(records, runs["sm"][firsts], run_bounds(blocks[firsts], runs["sm"][firsts]), order)
