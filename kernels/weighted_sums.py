"""Weighted sums of kernel values: the last step of every prediction.

BLAS would round a sample's sum differently in each batch, and multiply by the many zeros of
machines that share their support vectors. Here each sample has a lane and adds its terms in order.
"""

from typing import NamedTuple

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.simd import lanes, load, load_as, max_lane, multiply_add, splat, store

_SAMPLES_AT_ONCE = 32
_SUPPORT_AT_ONCE = 64
_WIDEST_VECTOR = 8  # float64 lanes


class Terms(NamedTuple):
    """The coefficients that are not zero, in the order of their support vectors."""

    supports: np.ndarray
    machines: np.ndarray
    values: np.ndarray
    n_machines: int
    n_support: int

    @classmethod
    def of(cls, coefficients: np.ndarray) -> "Terms":
        """Return the terms of a machines x support array."""
        n_machines, n_support = coefficients.shape
        supports, machines = np.divmod((coefficients != 0).T.ravel().nonzero()[0], n_machines)
        values = coefficients[machines, supports].astype(float, copy=False)
        return cls(supports, machines, values, n_machines, n_support)

    def score(
        self, matrix: np.ndarray, rows: np.ndarray | None = None, columns: np.ndarray | None = None
    ) -> np.ndarray:
        """Return matrix[rows][:, columns] @ coefficients.T in float64, without copying `matrix`."""
        rows = np.arange(len(matrix)) if rows is None else rows
        columns = np.arange(self.n_support) if columns is None else columns
        out = np.zeros((len(rows), self.n_machines))
        (_score_one if len(rows) == 1 else _score)(*self[:3], read_only(matrix), rows, columns, out)
        return out

    def add(self, tile: np.ndarray, first: int, sums: np.ndarray) -> None:
        """Add to machines x samples `sums` the `tile` of the support vectors from `first` on."""
        _add(*self[:3], int(self.supports.searchsorted(first)), tile, first, sums)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that writable and mapped arrays share their compiled code."""
    view = array.view(np.ndarray)
    view.setflags(write=False)
    return view


@jit
def _add(
    supports: np.ndarray,
    machines: np.ndarray,
    values: np.ndarray,
    term: int,
    tile: np.ndarray,
    first: int,
    sums: np.ndarray,
) -> int:
    """Add the terms from `term` on that `tile` covers, and return the next."""
    height, width = tile.shape
    while term < len(values) and supports[term] < first + height:
        source, target = (supports[term] - first) * width, machines[term] * width
        weight = splat(sums, values[term])
        for j in range(0, width, lanes(sums)):
            value = load_as(sums, tile, source + j)
            store(sums, target + j, multiply_add(value, weight, load(sums, target + j)))
        term += 1
    return term


@jit
def _score(
    supports: np.ndarray,
    machines: np.ndarray,
    values: np.ndarray,
    matrix: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    width = min(_SAMPLES_AT_ONCE, len(rows) + -len(rows) % _WIDEST_VECTOR)
    tile = np.zeros((_SUPPORT_AT_ONCE, width))
    for top in range(0, len(rows), _SAMPLES_AT_ONCE):
        count, term = min(width, len(rows) - top), 0
        sums = np.zeros((out.shape[1], width))
        for first in range(0, len(columns), _SUPPORT_AT_ONCE):
            wanted = columns[first : first + _SUPPORT_AT_ONCE]
            for lane in range(count):
                row = matrix[rows[top + lane]]
                for i in range(len(wanted)):
                    tile[i, lane] = row[np.uint64(wanted[i])]
            term = _add(supports, machines, values, term, tile, first, sums)
        for lane in range(count):
            for machine in range(len(sums)):
                out[top + lane, machine] = sums[machine, lane]


@jit
def _score_one(
    supports: np.ndarray,
    machines: np.ndarray,
    values: np.ndarray,
    matrix: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    row = matrix[rows[0]]
    for term in range(len(values)):
        value = row[np.uint64(columns[np.uint64(supports[term])])]
        machine = np.uint64(machines[term])
        # A vector's multiply-add rounds as a batch's does, and LLVM keeps only one of its lanes.
        out[0, machine] = max_lane(multiply_add(splat(out, value), values[term], out[0, machine]))
