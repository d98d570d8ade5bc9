"""From the lanes' addresses to cache lines and shared-memory wavefronts."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay.arch.architecture import LINE_BYTES, SECTOR_BYTES, SHARED_BANKS, WARP_LANES
from replay.compiled import entry_point, helper
from replay.engine.arrays import bounds
from replay.engine.program import Program
from replay.engine.traced.trace import whole_numbers
from replay.sass.opcodes import SHARED_KINDS

SECTORS_PER_LINE = LINE_BYTES // SECTOR_BYTES
_WORD_BYTES = 4
_MAX_LANES = 64

REQUEST = np.dtype(
    [
        ("address", "i8"),
        ("stride", "i8"),
        ("listed_begin", "i8"),
        ("lanes", "i8"),
        ("width", "i8"),
        ("has_address", "?"),
        ("is_listed", "?"),
        ("is_shared", "?"),
        ("is_local", "?"),
    ],
    align=True,
)


class Coalesced(NamedTuple):
    """One entry per memory instruction, but for `lines`, which holds `line_counts` entries for each."""

    wavefronts: Any
    line_counts: Any
    lines: Any  # a line's number, shifted left, above a bit for each of its sectors


def coalesce(rows: pa.Table, at: Any, stream: Any, masks: Any, program: Program) -> Coalesced:
    """`at` are the rows that hold memory instructions."""
    rows, stream = rows.select(["address", "stride", "addresses"]).take(at), stream[at]
    addresses = rows["addresses"].combine_chunks()
    listed_counts = pc.list_value_length(addresses).fill_null(0).to_numpy()
    requests = np.zeros(len(at), REQUEST)
    requests["width"] = program.access_bytes[stream]
    requests["address"] = whole_numbers(rows, "address", 0).view(np.int64)
    requests["stride"] = np.where(rows["stride"].is_valid(), whole_numbers(rows, "stride"), requests["width"])
    requests["listed_begin"], requests["is_listed"] = bounds(listed_counts)[:-1], listed_counts > 0
    requests["lanes"] = np.where(listed_counts > 0, listed_counts.clip(max=_MAX_LANES), np.bitwise_count(masks[at]))
    requests["has_address"] = requests["is_listed"] | rows["address"].is_valid().to_numpy()
    requests["is_shared"] = program.of_kind(*SHARED_KINDS)[stream]
    requests["is_local"] = np.array([item.name in ("LDL", "STL") for item in program.instructions])[stream]
    # Each address of a matrix load is that of a row of 16 bytes, and a matrix has 8 rows.
    is_matrix = np.array([item.name in ("LDSM", "STSM") for item in program.instructions])[stream]
    requests["lanes"][is_matrix] = np.minimum(requests["lanes"], requests["width"] * 2)[is_matrix]
    requests["width"][is_matrix] = 16

    listed = addresses.flatten().fill_null(0).to_numpy().view(np.int64).copy()
    result = Coalesced(
        np.zeros(len(at), np.int32), np.zeros(len(at), np.int32), np.empty(requests["lanes"].sum(), np.int64)
    )
    used = _coalesce(requests, listed, result, np.empty(_MAX_LANES * 8, np.int64), np.empty(SHARED_BANKS, np.int64))
    return result._replace(lines=result.lines[:used].copy())


@entry_point
def _coalesce(requests: Any, listed: Any, out: Coalesced, words: Any, banks: Any) -> int:
    used = 0
    for index in range(len(requests)):
        request = requests[index]
        dense_wavefronts = -(-request.lanes * request.width // LINE_BYTES)
        is_dense = not request.is_listed and request.stride == request.width
        if not request.has_address or request.is_local or (request.is_shared and is_dense):
            # Local memory is interleaved by lane, so equal offsets are coalesced.
            out.wavefronts[index] = dense_wavefronts
        elif request.is_shared:
            out.wavefronts[index] = _bank_wavefronts(request, listed, words, banks)
        else:
            count = _lines(request, listed, out.lines, used)
            out.line_counts[index] = out.wavefronts[index] = count
            used += count
    return used


@helper
def _address(request: Any, listed: Any, lane: int) -> int:
    address: int = listed[request.listed_begin + lane] if request.is_listed else request.address + lane * request.stride
    return address


@helper
def _lines(request: Any, listed: Any, lines: Any, first: int) -> int:
    end, steps, step = first, request.lanes, request.stride
    if not request.is_listed and 0 <= step < SECTOR_BYTES and steps:
        # The lanes leave no sector out, so it is enough to visit each sector once.
        steps = (request.address % SECTOR_BYTES + (steps - 1) * step) // SECTOR_BYTES + 1
        step = SECTOR_BYTES
    for lane in range(steps):
        address = listed[request.listed_begin + lane] if request.is_listed else request.address + lane * step
        sector = address // SECTOR_BYTES
        line, at = sector // SECTORS_PER_LINE, end - 1
        while at >= first and lines[at] >> SECTORS_PER_LINE != line:
            at -= 1
        if at < first:
            at, end = end, end + 1
            lines[at] = line << SECTORS_PER_LINE
        lines[at] |= 1 << sector % SECTORS_PER_LINE
    return end - first


@helper
def _bank_wavefronts(request: Any, listed: Any, words: Any, banks: Any) -> int:
    """A bank delivers one word a cycle, to any number of lanes. Wide accesses go by half or quarter warps."""
    words_per_lane = max(1, request.width // _WORD_BYTES)
    group, wavefronts = WARP_LANES // words_per_lane, 0
    for first_lane in range(0, request.lanes, group):
        for bank in range(SHARED_BANKS):
            banks[bank] = 0
        distinct = deepest = 0
        for lane in range(first_lane, min(first_lane + group, request.lanes)):
            word, at = _address(request, listed, lane) // _WORD_BYTES, 0
            if not request.is_listed and distinct:  # with a stride, only the last word can come again
                at = distinct - 1
            while at < distinct and words[at] != word:
                at += 1
            if at == distinct:
                words[distinct] = word
                distinct += 1
                banks[word % SHARED_BANKS] += 1
                deepest = max(deepest, banks[word % SHARED_BANKS])
        wavefronts += deepest
    return wavefronts
