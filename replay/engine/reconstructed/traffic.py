"""Spread a report's memory traffic over the executions of its memory instructions.

The report gives sectors and wavefronts for each instruction, but hits and DRAM bytes only for the whole kernel.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from replay.arch.architecture import LINE_BYTES, SECTOR_BYTES, WARP_LANES
from replay.engine.accesses import Level, extra_latencies, ideal_accesses
from replay.engine.launch import Launch
from replay.engine.machine import off_chip_bytes
from replay.engine.program import Program
from replay.sass.opcodes import GLOBAL_KINDS, TEXTURE_KINDS, Kind
from replay.sass.registers import registers_of

# Nsight Compute has renamed its per-instruction metrics twice.
_TAGS = ("memory_l1_tag_requests_global", "memory_l1_transactions_global", "memory_l1_sectors_global")
_GLOBAL_SECTORS = ("memory_l2_theoretical_sectors_global", "memory_l2_sectors_global", "memory_l2_transactions_global")
_LOCAL_SECTORS = ("memory_l2_theoretical_sectors_local", "memory_l2_sectors_local", "memory_l2_transactions_local")
_SHARED_WAVEFRONTS = ("memory_l1_wavefronts_shared", "memory_l1_sectors_shared", "memory_l1_transactions_shared")
_ADDRESS = re.compile(r"\[(R\d+)(?:\.64)?(?:\+(-?0x[0-9a-f]+))?\]$")
# L2 fetches at most a whole line for a sector. Any more is not this kernel's data.
_MOST_DRAM_BYTES_PER_L2_BYTE = LINE_BYTES / SECTOR_BYTES
# Accesses this few instructions apart are usually one unrolled step over neighbouring data, and hit or miss together.
_BURST_INSTRUCTIONS = 8
_SEED = 0


@dataclass(frozen=True)
class Traffic:
    """By instruction. The bytes are means over all its executions."""

    program: Program
    hits: Any  # ACCESS records for an L1 hit
    active: Any  # the share of executions in which some lane is predicated on
    l2_chance: Any  # that an active execution goes to L2
    dram_chance: Any  # that one which goes to L2 goes on to DRAM
    l2_bytes: Any
    dram_bytes: Any
    is_store: Any

    def draw(self, stream: Any, positions: Any) -> Any:
        """An ACCESS record for each of these positions in the stream. The same input always gives the same draws."""
        arch, instructions, rng = self.program.gpu.arch, stream[positions], np.random.default_rng(_SEED)
        starts_burst = (np.diff(positions, prepend=0) > _BURST_INSTRUCTIONS) | (np.diff(instructions, prepend=0) <= 0)
        luck = rng.random(len(positions) + 1)[np.cumsum(starts_burst)]
        active, l2_chance, dram_chance = (
            column[instructions] for column in (self.active, self.l2_chance, self.dram_chance)
        )
        is_on = rng.random(len(positions)) < active
        to_l2, to_dram = is_on & (luck < l2_chance), is_on & (luck < l2_chance * dram_chance)

        # A look-up that finds its sector still on the way counts as a hit, and waits as a miss does.
        waits_for_l2 = 1 - (1 - l2_chance) ** (1 + arch.l1_hits_per_pending_miss)
        waits_for_dram = waits_for_l2 * (1 - (1 - dram_chance) ** (1 + arch.l2_hits_per_pending_miss))
        level = np.where((luck < waits_for_dram) & ~self.is_store[instructions], Level.DRAM, luck < waits_for_l2)
        accesses = self.hits[instructions]
        accesses["l1_cycles"] *= is_on
        accesses["latency"] = (accesses["latency"] + extra_latencies(self.program)[level]) * is_on
        count = np.bincount(instructions, minlength=len(self.hits))
        for name, drawn, mean in (("l2_bytes", to_l2, self.l2_bytes), ("dram_bytes", to_dram, self.dram_bytes)):
            each = mean * count / np.bincount(instructions, drawn, len(mean)).clip(min=1)
            accesses[name] = each[instructions] * drawn
        return accesses


def traffic_of(launch: Launch, program: Program, executed: Any, threads_on: Any | None) -> Traffic:
    lanes = WARP_LANES if threads_on is None else threads_on / executed.clip(min=1)
    sectors, lines, shared = _per_execution(launch, program, executed, lanes)
    active = np.minimum(1, np.where(sectors + shared > 0, np.maximum(sectors, shared), lanes))
    wavefronts = (lines + shared) / active.clip(min=1e-9)
    hits = ideal_accesses(program)
    measured = np.maximum(wavefronts, wavefronts.clip(max=1) * LINE_BYTES / program.gpu.arch.l1_bytes_per_cycle)
    hits["l1_cycles"] = np.where(wavefronts > 0, measured, hits["l1_cycles"])

    is_store = program.of_kind(Kind.STORE, Kind.SURFACE_STORE)
    l2_chance = _l2_chances(launch, program, sectors * executed, is_store)
    data_bytes = sectors * l2_chance * SECTOR_BYTES
    # L1 can merge neighbouring stores before it sends them on.
    stored = max((data_bytes * executed)[is_store].sum(), 1)
    sent = np.where(is_store, min(1, launch.counters.get("l1tex__m_l1tex2xbar_write_bytes.sum", stored) / stored), 1)
    data_bytes *= sent
    dram_shares = _dram_shares(launch, program, data_bytes * executed, is_store)
    # Each line of a store also sends a header, which takes as long as a sector.
    headers = lines * is_store * sent * SECTOR_BYTES
    return Traffic(
        program=program,
        hits=hits,
        active=active,
        l2_chance=l2_chance,
        dram_chance=dram_shares.clip(max=1),
        l2_bytes=data_bytes + headers,
        dram_bytes=data_bytes * dram_shares,
        is_store=is_store,
    )


def _per_execution(launch: Launch, program: Program, executed: Any, lanes: Any) -> tuple[Any, Any, Any]:
    """Each instruction's mean sectors, cache lines and shared-memory wavefronts."""

    def mean(metrics: tuple[str, ...]) -> Any:
        values = launch.per_pc(program.pcs, *metrics)
        return np.zeros(len(program)) if values is None else values / executed.clip(min=1)

    dense_sectors = program.access_bytes * lanes / SECTOR_BYTES
    local, shared, is_global = mean(_LOCAL_SECTORS), mean(_SHARED_WAVEFRONTS), program.of_kind(*GLOBAL_KINDS)
    sectors = mean(_GLOBAL_SECTORS) + local
    if not sectors.any() and not shared.any():
        sectors = np.where(is_global, dense_sectors, 0)
        if (is_global & (executed > 0)).any():
            launch.notes.append("The report has no traffic for each instruction, so accesses are taken as coalesced.")
    sectors = np.where(program.of_kind(*TEXTURE_KINDS), dense_sectors, sectors)
    lines = np.maximum(mean(_TAGS) + local * SECTOR_BYTES / LINE_BYTES, sectors * SECTOR_BYTES / LINE_BYTES)
    return sectors, lines, shared


def _l2_chances(launch: Launch, program: Program, sectors: Any, is_store: Any) -> Any:
    """Share L1's misses out among the loads. Those that re-read their neighbour's sectors get only what is left."""
    bypasses = is_store | program.of_kind(Kind.ATOMIC) | ["BYPASS" in item.modifiers for item in program.instructions]
    cached = sectors * ~bypasses
    fetched = launch.counters.get("l1tex__m_xbar2l1tex_read_bytes.sum")
    if fetched is None:
        misses = cached.sum() * (1 - min(launch.counters.get("l1tex__t_sector_hit_rate.pct", 0), 100) / 100)
    else:
        misses = max(0, fetched / SECTOR_BYTES - sectors[bypasses & ~is_store].sum())
    chances, rereads = np.ones(len(program)), _rereads(program)
    for group in (~rereads & ~bypasses, rereads & ~bypasses):
        chances[group] = min(1, misses / max(cached[group].sum(), 1))
        misses = max(0, misses - cached[group].sum())
    return chances * (sectors > 0)


def _rereads(program: Program) -> Any:
    """The loads that lie within a sector of an earlier one from the same, unchanged address register."""
    rereads = np.zeros(len(program), bool)
    offsets: dict[str, list[int]] = {}
    for index, instruction in enumerate(program.instructions):
        address = (
            _ADDRESS.search(instruction.operands[-1]) if instruction.name == "LDG" and instruction.operands else None
        )
        if address:
            offset, earlier = int(address[2] or "0", 16), offsets.setdefault(address[1], [])
            rereads[index] = any(abs(offset - other) < SECTOR_BYTES for other in earlier)
            earlier += [] if rereads[index] else [offset]
        for register in registers_of(instruction).written:
            offsets.pop(register, None)
    return rereads


def _dram_shares(launch: Launch, program: Program, l2_bytes: Any, is_store: Any) -> Any:
    """For each instruction, the bytes that leave the chip for each byte that it moves to or from L2."""
    moved = off_chip_bytes(launch)
    if moved is None:
        if l2_bytes.any():
            launch.notes.append("The report has no DRAM traffic, so it was estimated. Profile with `--set full`.")
        return np.full(len(program), 1 - min(launch.counters.get("lts__t_sector_hit_rate.pct", 0), 100) / 100)
    # L2 goes on writing back while the SMs start and end, so that much delays no warp.
    gpu = program.gpu
    written = max(0, moved.written - gpu.dram_bytes_per_cycle * gpu.arch.kernel_launch_cycles)
    shares = np.where(
        is_store, written / max(l2_bytes[is_store].sum(), 1), moved.read / max(l2_bytes[~is_store].sum(), 1)
    )
    return shares.clip(max=_MOST_DRAM_BYTES_PER_L2_BYTE)
