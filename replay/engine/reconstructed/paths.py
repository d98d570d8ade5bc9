"""Unroll a region tree into the instructions of each warp, a level of the tree at a time."""

import math
from functools import cache
from typing import Any

import numpy as np

from replay.engine.arrays import bounds, ranges, ranks
from replay.engine.reconstructed.regions import Region, Step

# Steps of an irrational size spread any number of draws evenly over 0..1.
GOLDEN = (math.sqrt(5) - 1) / 2
_SCRAMBLE = 97.0
# Deciding a step costs time even when it does not run.
_STEP_COST_INSTRUCTIONS = 0.25


def path_length(root: Region, max_trips: float = math.inf) -> float:
    """The mean cost of a warp's path, in instructions, if no loop makes more than `max_trips` passes."""

    @cache
    def length(region: Region) -> float:
        one_pass = sum(
            min(step.rate, max_trips) * length(step.region) + _STEP_COST_INSTRUCTIONS for step in region.steps
        )
        return min(region.trips, max_trips) * one_pass if region.steps else region.length

    return length(root)


def trips_within(root: Region, instructions: float) -> float:
    """The highest cap on loop passes that keeps a path within `instructions`."""
    if path_length(root) <= instructions:
        return math.inf
    low, high = 1, max(2, math.ceil(instructions))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if path_length(root, middle) <= instructions else (low, middle)
    return low


def unroll(root: Region, blocks: int, warps_per_block: int, max_trips: float) -> tuple[Any, Any]:
    """The instructions of all warps, one after another, and where each warp's begin.

    All warps of a block share a phase and add their own offset to it. Regions that hold a barrier go by the phase
    alone, so that the whole block meets there equally often.
    """
    regions, steps = _flatten(root, max_trips)
    warp = np.arange(blocks * warps_per_block)
    offset = (warp % warps_per_block + 0.5) / warps_per_block
    node, phase = np.zeros(len(warp), np.int64), (warp // warps_per_block * GOLDEN + 0.5) % 1

    def draw(nodes: Any) -> Any:
        return np.where(regions["has_barrier"][nodes], phase, (phase + offset[warp]) % 1)

    is_root = True
    while not regions["is_block"][node].all():
        if not is_root:
            phase = (phase * _SCRAMBLE + node * GOLDEN) % 1
            trips = (regions["trips"][node] + draw(node)).astype(np.int64)
            node, warp, phase = (np.repeat(column, trips) for column in (node, warp, phase))
            phase = (phase + ranks(trips) * GOLDEN) % 1
        is_root = False
        counts = regions["steps"][node]
        step = steps[ranges(regions["first_step"][node], counts)]
        warp, phase = np.repeat(warp, counts), np.repeat(phase, counts)
        times = (step["rate"] // 1 + ((draw(step["region"]) - step["low"]) % 1 < step["rate"] % 1)).astype(np.int64)
        node, warp, phase = (np.repeat(column, times) for column in (step["region"], warp, phase))

    lengths = regions["length"][node]
    per_warp = np.bincount(warp, lengths, blocks * warps_per_block).astype(np.int64)
    return ranges(regions["first"][node], lengths).astype(np.int32), bounds(per_warp)


def _flatten(root: Region, max_trips: float) -> tuple[Any, Any]:
    """The tree as two tables. A basic block has one step, which leads to itself."""
    order, numbers = [root], {root: 0}
    regions = []
    steps: list[tuple[int, float, float]] = []
    for region in order:
        own = region.steps or [Step(region, 1.0, 0.0)]
        trips = min(region.trips, max_trips)
        regions.append((region.first, region.length, trips, region.has_barrier, not region.steps, len(steps), len(own)))
        for position, step in enumerate(own):
            if step.region not in numbers:
                numbers[step.region] = len(order)
                order.append(step.region)
            is_entry = region is root and position == 0  # every warp runs it, whatever the counts say
            steps.append((numbers[step.region], 1.0 if is_entry else min(step.rate, max_trips), step.low))
    region_fields = [
        ("first", "i8"),
        ("length", "i8"),
        ("trips", "f8"),
        ("has_barrier", "?"),
        ("is_block", "?"),
    ]
    return (
        np.array(regions, [*region_fields, ("first_step", "i8"), ("steps", "i8")]),
        np.array(steps, [("region", "i8"), ("rate", "f8"), ("low", "f8")]),
    )
