"""Replay a trace that has no issue cycles: every instruction, on every SM."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from replay.arch.gpu import Gpu
from replay.config import Policy
from replay.engine.arrays import bounds, run_bounds
from replay.engine.launch import Launch
from replay.engine.machine import machine_record, resident_blocks
from replay.engine.program import Program
from replay.engine.sm.layout import LANES_PER_SCHEDULER, NONE, SCHEDULERS
from replay.engine.sm.run import Workload, run_sm
from replay.engine.timeline import SCHEDULER_TOTALS, SmStates, Timeline, scheduler_totals
from replay.engine.traced import trace
from replay.engine.traced.caches import cost_accesses
from replay.engine.traced.coalescing import Coalesced, coalesce
from replay.engine.traced.placement import fingerprints, place_warps
from replay.errors import NotReplayableError

_COLUMNS = ["block", "warp", "sm", "smsp", "pc", "mask", "address", "stride", "addresses"]
# What is left as L1 when shared memory takes all it can.
_LEAST_L1_BYTES = 16384


@dataclass(frozen=True)
class _Loaded:
    warps: trace.Warps
    stream: Any
    coalesced: Coalesced
    threads: Any


def replay_trace(launch: Launch, gpu: Gpu, policy: Policy, executor: Executor) -> Timeline:
    program = Program.decode(launch, gpu)
    loaded = _load(launch, program)
    workloads, twins = _workloads(launch, program, loaded, policy)
    code, distinct = program.tables, sorted(set(twins.values()))

    charges = 0
    schedulers = np.zeros((max(gpu.sms, max(workloads) + 1), SCHEDULERS), SCHEDULER_TOTALS)
    end_cycle = 0
    for sm, run in zip(distinct, executor.map(lambda sm: run_sm(code, workloads[sm]), distinct), strict=True):
        alike = [other for other, twin in twins.items() if twin == sm]
        charges += run.charges * len(alike)
        schedulers[alike] = scheduler_totals(run.warps)
        end_cycle = max(end_cycle, int(run.warps["end_cycle"].max()))

    def states(only: int | None, window: range) -> Iterator[SmStates]:
        for sm, workload in workloads.items():
            if only in (None, sm):
                recorded = run_sm(code, workload, window)
                yield SmStates(sm, recorded.warps, recorded.states)

    return Timeline(
        basis="traced",
        program=program,
        cycles=end_cycle + gpu.arch.kernel_launch_cycles,
        replayed_instructions=sum(workloads[sm].instructions for sm in distinct),
        charges=charges,
        schedulers=schedulers,
        threads=None,
        threads_predicated_on=loaded.threads,
        states=states,
    )


def _load(launch: Launch, program: Program) -> _Loaded:
    has_access = program.tables.instructions["has_access"]
    runs, streams, pieces, threads = [], [], [], 0
    for rows in launch.trace(_COLUMNS):
        stream, masks = program.index_of(rows["pc"].to_numpy()), trace.masks_of(rows, launch)
        runs.append(trace.runs_of(rows))
        streams.append(stream)
        pieces.append(coalesce(rows, np.flatnonzero(has_access[stream]), stream, masks, program))
        threads += trace.count_threads(program, stream, masks)
    coalesced = Coalesced(*map(np.concatenate, zip(*pieces, strict=True)))
    return _Loaded(trace.group_warps(np.concatenate(runs), launch), np.concatenate(streams), coalesced, threads)


def _workloads(
    launch: Launch, program: Program, loaded: _Loaded, policy: Policy
) -> tuple[dict[int, Workload], dict[int, int]]:
    """Each SM's workload, and for each SM the first one with an equal workload."""
    gpu, warps, records = program.gpu, loaded.warps, loaded.warps.records
    warp_sms = place_warps(warps, gpu.sms)
    block_of_warp = np.repeat(np.arange(len(warps.block_bounds) - 1), np.diff(warps.block_bounds))
    resident = _resident_blocks(launch, gpu, warps, block_of_warp)
    stream = warps.arranged(loaded.stream)
    l1_bytes = max(_LEAST_L1_BYTES, gpu.arch.l1_bytes - resident * (launch.row["shared_bytes"] or 0))
    accesses, access_bounds = _accesses(program, loaded, stream, warp_sms, l1_bytes)
    records["first_access"] = access_bounds[:-1]

    hashes = fingerprints(records, stream, accesses)
    traffic = np.diff(np.concatenate([[0], np.cumsum(accesses["l2_bytes"], dtype=float)])[access_bounds])
    by_sm = np.argsort(warp_sms, kind="stable")
    edges = run_bounds(warp_sms[by_sm])
    workloads, twins = {}, {}
    seen: dict[bytes, int] = {}
    for own in np.split(by_sm, edges[1:-1]):
        sm, block_bounds = int(warp_sms[own[0]]), run_bounds(block_of_warp[own])
        share = max(traffic[own].sum() / max(traffic.sum(), 1), 1 / (len(edges) - 1))
        machine = machine_record(gpu, policy, resident, share)
        workloads[sm] = Workload(stream, accesses, records[own], block_bounds, machine)
        twins[sm] = seen.setdefault(hashes[own].tobytes() + block_bounds.tobytes(), sm)
    return workloads, twins


def _accesses(program: Program, loaded: _Loaded, stream: Any, warp_sms: Any, l1_bytes: int) -> tuple[Any, Any]:
    """The cost of each access, warp by warp, and where each warp's begin."""
    has_access, coalesced = program.tables.instructions["has_access"], loaded.coalesced
    positions = np.flatnonzero(has_access[stream])
    line_begin = bounds(coalesced.line_counts)[:-1]
    if loaded.warps.order is not None:
        order = (np.cumsum(has_access[loaded.stream]) - 1)[loaded.warps.order[positions]]
        coalesced = Coalesced(coalesced.wavefronts[order], coalesced.line_counts[order], coalesced.lines)
        line_begin = line_begin[order]
    warp_bounds = np.searchsorted(positions, np.append(loaded.warps.records["begin"], len(stream)))
    return cost_accesses(
        program, stream[positions], coalesced, line_begin, warp_bounds, warp_sms, l1_bytes
    ), warp_bounds


def _resident_blocks(launch: Launch, gpu: Gpu, warps: trace.Warps, block_of_warp: Any) -> int:
    largest, smsps = int(np.diff(warps.block_bounds).max()), warps.records["smsp"]
    if smsps[0] == NONE:
        on_one_scheduler = -(-largest // gpu.arch.schedulers)
    else:
        on_one_scheduler = int(np.bincount(block_of_warp * SCHEDULERS + smsps).max())
    if on_one_scheduler > LANES_PER_SCHEDULER:
        raise NotReplayableError(
            f"one block puts {on_one_scheduler} warps on a scheduler, which holds {LANES_PER_SCHEDULER}. "
            "Correct the trace's `block` and `smsp` columns."
        )
    resident = resident_blocks(launch, gpu, max(largest, launch.warps_per_block or 0))
    return resident if smsps[0] == NONE else min(resident, LANES_PER_SCHEDULER // on_one_scheduler)
