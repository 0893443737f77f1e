"""Reading the rows of a matrix that may be mapped from a file, without keeping it in memory.

Every page that a process touches counts as its own until the system runs short, and batch systems
end a job by that count. So pages are handed back after each batch; they stay in the file cache.
"""

import mmap
from collections.abc import Iterable, Iterator

import numpy as np

_BATCH_BYTES = 2**25
_LARGEST_PAGE = 2**21  # bytes that reading a single value may map


def mapping_of(matrix: np.ndarray) -> mmap.mmap | None:
    """Return the file mapping behind `matrix`, if it is large and its pages may be dropped."""
    if matrix.nbytes <= _BATCH_BYTES or not hasattr(mmap, "MADV_DONTNEED"):
        return None
    owner = matrix
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    shared = isinstance(owner, np.memmap) and owner.mode != "c"  # edits to a copy would be lost
    return owner.base if shared and isinstance(owner.base, mmap.mmap) else None


def row_batches(matrix: np.ndarray, count: int) -> Iterable[slice]:
    """Cut the reading of `count` scattered rows into slices: only one, unless it is mapped."""
    mapping = mapping_of(matrix)
    if mapping is None:
        return (slice(0, count),)
    return _releasing(mapping, count, max(1, _BATCH_BYTES // (matrix[0].nbytes + _LARGEST_PAGE)), 1)


def bands(matrix: np.ndarray, most_values: int) -> Iterable[slice]:
    """Cut all the rows into slices of about `most_values` values."""
    if matrix.size <= most_values:
        return (slice(0, len(matrix)),)
    step = max(1, most_values // matrix.shape[1])
    held = max(1, _BATCH_BYTES // (step * matrix[0].nbytes))
    return _releasing(mapping_of(matrix), len(matrix), step, held)


def _releasing(mapping: mmap.mmap | None, count: int, step: int, held: int) -> Iterator[slice]:
    for number, start in enumerate(range(0, count, step), 1):
        yield slice(start, min(start + step, count))
        if mapping is not None and (number % held == 0 or start + step >= count):
            mapping.madvise(mmap.MADV_DONTNEED)
