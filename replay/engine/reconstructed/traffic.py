"""Spread a report's memory traffic over the executions of its memory instructions.

The report gives sectors and wavefronts for each instruction, but hits and DRAM bytes only for the whole kernel.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from replay.arch.architecture import LINE_BYTES, SECTOR_BYTES, WARP_LANES
from replay.engine.accesses import Level, extra_latencies, ideal_accesses
from replay.engine.launch import Launch
from replay.engine.program import Program
from replay.sass.opcodes import GLOBAL_KINDS, TEXTURE_KINDS, Kind

# Nsight Compute has renamed its per-instruction metrics twice.
_TAGS = ("memory_l1_tag_requests_global", "memory_l1_transactions_global", "memory_l1_sectors_global")
_GLOBAL_SECTORS = (
    "memory_l2_theoretical_sectors_global",
    "memory_l2_sectors_global",
    "memory_l2_transactions_global",
)
_LOCAL_SECTORS = (
    "memory_l2_theoretical_sectors_local",
    "memory_l2_sectors_local",
    "memory_l2_transactions_local",
)
_SHARED_WAVEFRONTS = (
    "memory_l1_wavefronts_shared",
    "memory_l1_sectors_shared",
    "memory_l1_transactions_shared",
)
_SEED = 0


@dataclass(frozen=True)
class Traffic:
    """By instruction. The bytes are means over all its executions."""

    hits: Any  # ACCESS records for an L1 hit
    active: Any  # the share of executions in which some lane is predicated on
    l2_chance: Any  # that an active execution goes to L2
    dram_chance: Any  # that one which goes to L2 goes on to DRAM
    l2_bytes: Any
    dram_bytes: Any
    is_store: Any
    extra_latencies: Any

    def draw(self, instructions: Any) -> Any:
        """An ACCESS record for each of these executions. The same input always gives the same draws."""
        luck = np.random.default_rng(_SEED).random(len(instructions))
        active = self.active[instructions]
        l2_chance = active * self.l2_chance[instructions]
        to_l2, to_dram = luck < l2_chance, luck < l2_chance * self.dram_chance[instructions]
        accesses = self.hits[instructions]
        accesses["l1_cycles"] *= luck < active
        level = np.where(to_dram & ~self.is_store[instructions], Level.DRAM, to_l2)
        accesses["latency"] = (accesses["latency"] + self.extra_latencies[level]) * (luck < active)
        count = np.bincount(instructions, minlength=len(self.hits))
        for name, drawn, mean in (
            ("l2_bytes", to_l2, self.l2_bytes),
            ("dram_bytes", to_dram, self.dram_bytes),
        ):
            each = mean * count / np.bincount(instructions, drawn, len(mean)).clip(min=1)
            accesses[name] = each[instructions] * drawn
        return accesses


def traffic_of(launch: Launch, program: Program, executed: Any, threads_on: Any | None) -> Traffic:
    arch, executions = program.gpu.arch, executed.clip(min=1)
    lanes = WARP_LANES if threads_on is None else threads_on / executions
    dense_sectors = program.access_bytes * lanes / SECTOR_BYTES

    def mean(metrics: tuple[str, ...]) -> Any:
        values = launch.per_pc(program.pcs, *metrics)
        return np.zeros(len(program)) if values is None else values / executions

    tags, local, shared = mean(_TAGS), mean(_LOCAL_SECTORS), mean(_SHARED_WAVEFRONTS)
    sectors = mean(_GLOBAL_SECTORS) + local
    is_global, is_texture = program.of_kind(*GLOBAL_KINDS), program.of_kind(*TEXTURE_KINDS)
    if not sectors.any() and not shared.any():
        sectors = np.where(is_global, dense_sectors, 0)
        if (is_global & (executed > 0)).any():
            launch.notes.append("The report has no traffic for each instruction, so accesses are taken as coalesced.")
    sectors = np.where(is_texture, dense_sectors, sectors)
    lines = np.maximum(tags + local * SECTOR_BYTES / LINE_BYTES, sectors * SECTOR_BYTES / LINE_BYTES)

    hits = ideal_accesses(program)
    active = np.minimum(1, np.where(sectors + shared > 0, np.maximum(sectors, shared), lanes))
    wavefronts = (lines + shared) / active.clip(min=1e-9)
    measured = np.maximum(wavefronts, wavefronts.clip(max=1) * LINE_BYTES / arch.l1_bytes_per_cycle)
    hits["l1_cycles"] = np.where(wavefronts > 0, measured, hits["l1_cycles"])

    is_store = program.of_kind(Kind.STORE, Kind.SURFACE_STORE)
    bypasses = (
        is_store | program.of_kind(Kind.ATOMIC) | np.array(["BYPASS" in i.modifiers for i in program.instructions])
    )
    l2_share = np.where(
        bypasses,
        1.0,
        _l1_miss_rate(launch, sectors * executed * (bypasses & ~is_store), sectors * executed * ~bypasses),
    )
    l2_bytes = sectors * l2_share * SECTOR_BYTES
    dram_share = np.zeros(len(program))
    for side, metric in ((~is_store, "dram__bytes_read.sum"), (is_store, "dram__bytes_write.sum")):
        dram_share[side] = launch.counters.get(metric, 0) / max((l2_bytes * executed)[side].sum(), 1)
    if "dram__bytes_read.sum" not in launch.counters and l2_bytes.any():
        dram_share[:] = 1 - min(launch.counters.get("lts__t_sector_hit_rate.pct", 0), 100) / 100
        launch.notes.append(
            "The report has no DRAM traffic, so it was estimated. Add `--section MemoryWorkloadAnalysis_Tables`."
        )
    dram_share = dram_share.clip(max=_MOST_DRAM_BYTES_PER_L2_BYTE)
    return Traffic(
        hits=hits,
        active=active,
        l2_chance=np.where(sectors > 0, l2_share, 0),
        dram_chance=dram_share.clip(max=1),
        l2_bytes=l2_bytes,
        dram_bytes=l2_bytes * dram_share,
        is_store=is_store,
        extra_latencies=extra_latencies(program),
    )


# L2 fetches at most a whole line for a sector. Any more is not this kernel's data.
_MOST_DRAM_BYTES_PER_L2_BYTE = LINE_BYTES / SECTOR_BYTES


def _l1_miss_rate(launch: Launch, bypassing_sectors: Any, cached_sectors: Any) -> float:
    fetched = launch.counters.get("l1tex__m_xbar2l1tex_read_bytes.sum")
    if fetched is None:
        return 1 - min(launch.counters.get("l1tex__t_sector_hit_rate.pct", 0), 100) / 100
    return float(np.clip((fetched / SECTOR_BYTES - bypassing_sectors.sum()) / max(cached_sectors.sum(), 1), 0, 1))
