"""Runs of unequal length that lie end to end: number i is from `offsets[i]` to `offsets[i + 1]`."""

from itertools import pairwise

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Return where each run starts when runs of these `lengths` lie end to end, and the end."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def batches(offsets: np.ndarray, size: float, most: int = 2**16) -> list[slice]:
    """Cut runs with these `offsets` into batches of about this `size`, and of at `most` so many."""
    n = len(offsets) - 1
    if offsets[-1] <= size and n <= most:
        return [slice(0, n)]
    cuts = offsets.searchsorted(np.arange(size, offsets[-1], size))
    return [slice(*run) for run in pairwise(np.union1d(cuts, [*range(0, n, most), n]).tolist())]


def ragged_range(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return i and j, in order, for every j below each `counts[i]`."""
    outer = np.repeat(np.arange(len(counts)), counts)
    return outer, np.arange(len(outer)) - offsets_of(counts)[outer]
