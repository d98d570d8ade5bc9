"""Find where each traced access hits. Caches start empty, as under the profiler, and see the warps one by one."""

from typing import Any, NamedTuple

import numpy as np

from replay.arch.architecture import LINE_BYTES, SECTOR_BYTES
from replay.compiled import entry_point, helper
from replay.engine.accesses import Level, extra_latencies, ideal_accesses
from replay.engine.program import Program
from replay.engine.traced.coalescing import SECTORS_PER_LINE, Coalesced
from replay.sass.opcodes import Kind

_WAYS = 8
_SECTOR_BITS = (1 << SECTORS_PER_LINE) - 1
_BIT_COUNTS = np.array([bits.bit_count() for bits in range(_SECTOR_BITS + 1)], np.int64)
_EMPTY = -1 << SECTORS_PER_LINE


class _Requests(NamedTuple):
    instruction: Any
    line_begin: Any
    line_counts: Any
    lines: Any
    warp_bounds: Any  # in the requests
    warp_sms: Any


class _Code(NamedTuple):
    is_store: Any
    bypasses_l1: Any
    extra_latencies: Any


def cost_accesses(
    program: Program,
    instructions: Any,
    coalesced: Coalesced,
    line_begin: Any,
    warp_bounds: Any,
    warp_sms: Any,
    l1_bytes: int,
) -> Any:
    """The ACCESS record of each memory instruction of the trace."""
    gpu = program.gpu
    accesses = ideal_accesses(program)[instructions]
    accesses["l1_cycles"] = coalesced.wavefronts * (LINE_BYTES / gpu.arch.l1_bytes_per_cycle)
    accesses["latency"][coalesced.wavefronts == 0] = 0  # no lane was predicated on
    bypasses = program.of_kind(Kind.STORE, Kind.ATOMIC) | np.array(
        [not {"CG", "BYPASS", "STRONG"}.isdisjoint(item.modifiers) for item in program.instructions]
    )
    _look_up(
        _Requests(instructions, line_begin, coalesced.line_counts, coalesced.lines, warp_bounds, warp_sms),
        _Code(program.of_kind(Kind.STORE), bypasses, extra_latencies(program)),
        _empty_caches(int(warp_sms.max()) + 1, l1_bytes),
        _empty_caches(1, int(gpu.l2_mib * 2**20)),
        accesses,
    )
    return accesses


def _empty_caches(count: int, size_bytes: int) -> Any:
    # An odd number of sets keeps strides of a power of two from crowding into a few, as the hardware's hash does.
    return np.full((count, size_bytes // LINE_BYTES // _WAYS | 1, _WAYS), _EMPTY, np.int64)


@entry_point
def _look_up(requests: _Requests, code: _Code, l1: Any, l2: Any, accesses: Any) -> None:
    for warp in range(len(requests.warp_sms)):
        for index in range(requests.warp_bounds[warp], requests.warp_bounds[warp + 1]):
            instruction, first = requests.instruction[index], requests.line_begin[index]
            to_l2 = to_dram = 0
            for at in range(first, first + requests.line_counts[index]):
                line, missing = requests.lines[at] >> SECTORS_PER_LINE, requests.lines[at] & _SECTOR_BITS
                if not code.bypasses_l1[instruction]:
                    missing = _touch(l1, requests.warp_sms[warp], line, missing)
                if missing:
                    to_l2 += _BIT_COUNTS[missing]
                    to_dram += _BIT_COUNTS[_touch(l2, 0, line, missing)]
            access = accesses[index]
            access.l2_bytes, access.dram_bytes = to_l2 * SECTOR_BYTES, to_dram * SECTOR_BYTES
            # A store is done at L2. It still costs DRAM bandwidth, when it is written back.
            if to_dram and not code.is_store[instruction]:
                access.latency += code.extra_latencies[Level.DRAM.value]
            elif to_l2:
                access.latency += code.extra_latencies[Level.L2.value]


@helper
def _touch(caches: Any, cache: int, line: int, sectors: int) -> int:
    """Bring the sectors in, make their line the most recent of its set, and return those that were missing."""
    index, way = line % caches.shape[1], 0
    while way < _WAYS - 1 and caches[cache, index, way] >> SECTORS_PER_LINE != line:
        way += 1
    entry = caches[cache, index, way]
    present: int = entry & _SECTOR_BITS if entry >> SECTORS_PER_LINE == line else 0
    for older in range(way, 0, -1):
        caches[cache, index, older] = caches[cache, index, older - 1]
    caches[cache, index, 0] = line << SECTORS_PER_LINE | present | sectors
    return sectors & ~present
