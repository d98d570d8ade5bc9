"""Array idioms that the engine uses in several places."""

from typing import Any

import numpy as np


def ranks(counts: Any) -> Any:
    """0, 1, ... within each group: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def ranges(starts: Any, counts: Any) -> Any:
    """The concatenation of `arange(start, start + count)`."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def bounds(counts: Any) -> Any:
    """Where each group begins, and the end of the last."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def run_bounds(*keys: Any) -> Any:
    """Where each run of rows with equal keys begins, and the end of the last."""
    changes = np.zeros(len(keys[0]) + 1, bool)
    changes[[0, -1]] = True
    for key in keys:
        changes[1:-1] |= key[1:] != key[:-1]
    return np.flatnonzero(changes)
