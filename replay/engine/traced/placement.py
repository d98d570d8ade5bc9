"""Give each block of a trace its SM, and tell which SMs got the same work."""

from typing import Any

import numpy as np

from replay.compiled import entry_point
from replay.engine.sm.layout import NONE
from replay.engine.traced.trace import Warps

_FNV_PRIME = 0x100000001B3


def place_warps(warps: Warps, sm_count: int) -> Any:
    """The SM of each warp: as the trace says, or else the one with the fewest instructions when its block comes."""
    if warps.sms[0] != NONE:
        return warps.sms.astype(np.int64)
    begins = np.append(warps.records["begin"], warps.records["end"][-1])
    placed = np.empty(len(warps.block_bounds) - 1, np.int64)
    _least_loaded(np.diff(begins[warps.block_bounds]), np.zeros(sm_count, np.int64), placed)
    return np.repeat(placed, np.diff(warps.block_bounds))


def fingerprints(records: Any, stream: Any, accesses: Any) -> Any:
    """A hash of what each warp does."""
    hashes = np.empty(len(records), np.int64)
    _hash_warps(records, stream, accesses.view(np.int64), accesses.itemsize // 8, hashes)
    return hashes


@entry_point
def _least_loaded(block_work: Any, loads: Any, placed: Any) -> None:
    for block in range(len(block_work)):
        best = 0
        for sm in range(1, len(loads)):
            if loads[sm] < loads[best]:
                best = sm
        placed[block] = best
        loads[best] += block_work[block]


@entry_point
def _hash_warps(records: Any, stream: Any, access_words: Any, words_each: int, hashes: Any) -> None:
    for index in range(len(records)):
        warp = records[index]
        digest = warp.smsp + 2
        for position in range(warp.begin, warp.end):
            digest = (digest ^ digest >> 29 ^ stream[position]) * _FNV_PRIME
        end = records[index + 1].first_access * words_each if index + 1 < len(records) else len(access_words)
        for position in range(warp.first_access * words_each, end):
            digest = (digest ^ digest >> 29 ^ access_words[position]) * _FNV_PRIME
        hashes[index] = digest
