"""K-mer kernels by comparing every window with every other, a vector of them at a time.

The work grows with the product of the lengths but not with the mismatches allowed, so this suits
short DNA. A window is packed as bit planes: plane b holds bit b of each of its letters, in 16-bit
parts. Two windows differ wherever any plane does, so their distance is one popcount per part.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    VECTOR_BYTES,
    Lanes,
    lane_numbers,
    lanes,
    load,
    load_as,
    minimum,
    permute,
    popcount,
    reinterpret,
    splat,
    store,
    sum_lanes,
    where,
)
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.tiles import Tiling

_PART = 16  # letters
_LANES = VECTOR_BYTES // 2
_DIGIT = 13  # bits of a weight taken at once, so that a lane can sum several
_PER_INSTRUCTION = 7e-11  # rough seconds


@dataclass(frozen=True)
class Comparisons:
    """The kernel with these `weights` between the sequences `X` and `Y`."""

    X: Windows
    Y: Windows
    weights: Weights

    def tiling(self) -> Tiling:
        """Return how to compute the matrix."""
        return Tiling(self._tile, self._sizes, self._speed, column_step=16)

    def paired(self) -> np.ndarray:
        """Return the kernel between each sequence of `X` and the one at the same index of `Y`."""
        return self._compare(0, np.arange(len(self.X)), 1)[:, 0]

    def paired_seconds(self) -> float:
        """Estimate the time that `paired` takes."""
        return float(np.multiply(*self._sizes, dtype=float).sum()) / self._speed

    @property
    def _sizes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X.sizes + 8, self.Y.sizes + _LANES // 2  # a pair has overheads, and idle lanes

    @property
    def _speed(self) -> float:
        n_parts, n_bits = _shape(self.Y)
        instructions = len(self._passes) * (n_parts * (n_bits + 1) + 3)
        return _LANES / (instructions * _PER_INSTRUCTION)

    @cached_property
    def _passes(self) -> list[tuple[int, np.ndarray, float]]:
        return list(_split(self.weights.by_distance))

    @cached_property
    def _packed(self) -> tuple[np.ndarray, ...]:
        x = _pack(self.X)
        return *x, *(x if self.Y is self.X else _pack(self.Y))

    def _tile(self, rows: slice, columns: slice) -> np.ndarray:
        lefts = np.full(rows.stop - rows.start, columns.start)
        return self._compare(rows.start, lefts, columns.stop - columns.start)

    def _compare(self, top: int, lefts: np.ndarray, width: int) -> np.ndarray:
        out = np.zeros((len(lefts), width))
        n_parts, n_bits = _shape(self.Y)
        for nearest, table, unit in self._passes:
            general = nearest if nearest or n_parts > 1 else None
            burst = (2**16 - 1) // int(table.max())
            arguments = tuple(range(n_bits)), general, table, burst, unit
            _add_weights(*self._packed, *arguments, top, lefts, out)
        return out


def _shape(X: Windows) -> tuple[int, int]:
    """Return the number of parts in a window, and of bits in a letter."""
    return -(-X.length // _PART), (X.n_letters - 1).bit_length()


def _split(by_distance: tuple[int, ...]) -> Iterator[tuple[int, np.ndarray, float]]:
    """Cut the weights into tables that fit a vector, each with its nearest distance and unit."""
    for nearest in range(0, len(by_distance), _LANES - 1):  # the last lane is for all others
        band = by_distance[nearest : nearest + _LANES - 1]
        for shift in range(0, max(band).bit_length(), _DIGIT):
            table = np.zeros(_LANES, np.uint16)
            table[: len(band)] = [(weight >> shift) % 2**_DIGIT for weight in band]
            if table.any():
                yield nearest, table, 2.0**shift


def _pack(X: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Return the planes of the valid windows, and where those of each sequence start."""
    planes = np.empty((*_shape(X), X.n_residues + _LANES), np.uint16)
    offsets = np.zeros_like(X.offsets)
    _fill_planes(X.codes, X.n_residues, X.length, planes)
    _keep_valid(planes.reshape(-1, planes.shape[2]), X.valid, X.offsets, offsets)
    return planes, offsets


@jit
def _fill_planes(codes: np.ndarray, count: int, length: int, planes: np.ndarray) -> None:
    n_parts, n_bits, stride = planes.shape
    like = np.uint32(0)  # wide enough for any code
    for part in range(n_parts):
        for bit in range(n_bits):
            for start in range(0, count, lanes(like)):
                plane = splat(like, 0)
                for position in range(part * _PART, min((part + 1) * _PART, length)):
                    plane = plane << 1 | load_as(like, codes, start + position) >> bit & 1
                store(planes, (part * n_bits + bit) * stride + start, plane)


@jit
def _keep_valid(
    planes: np.ndarray, valid: np.ndarray, offsets: np.ndarray, kept_offsets: np.ndarray
) -> None:
    for row in range(len(planes)):
        plane, kept = planes[row], np.uint64(0)
        for i in range(len(offsets) - 1):
            for start in range(np.uint64(offsets[i]), np.uint64(offsets[i + 1])):
                plane[kept] = plane[start]
                kept += valid[start]
            kept_offsets[i + 1] = kept


@jit
def _add_weights(
    x: np.ndarray,
    x_offsets: np.ndarray,
    y: np.ndarray,
    y_offsets: np.ndarray,
    bits: tuple[int, ...],
    nearest: int | None,
    table: np.ndarray,
    burst: int,
    unit: float,
    top: int,
    lefts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the weights between sequence `top + i` and sequence `lefts[i] + j` to `out[i, j]`.

    A 16-bit lane can sum a `burst` of weights. The length of `bits`, and `nearest=None` for
    windows of one part and a table from distance 0, are known when the loop is compiled.
    """
    weights = load(table, 0)
    for i in range(out.shape[0]):
        x_start, x_stop = x_offsets[top + i], x_offsets[top + i + 1]
        for j in range(out.shape[1]):
            total, y_stop = splat(np.uint64(0), 0), y_offsets[lefts[i] + j + 1]
            for b in range(y_offsets[lefts[i] + j], y_stop, _LANES):
                inside = lane_numbers(table) < min(y_stop - b, _LANES)
                for first in range(x_start, x_stop, burst):
                    stop = min(first + burst, x_stop)
                    even = odd = splat(table, 0)  # two sums, so that neither waits for the last
                    for a in range(first, stop - 1, 2):
                        even += _weigh(x, a, y, b, bits, nearest, weights)
                        odd += _weigh(x, a + 1, y, b, bits, nearest, weights)
                    if (stop - first) % 2:
                        even += _weigh(x, stop - 1, y, b, bits, nearest, weights)
                    total += _widen(where(inside, even + odd, 0))
            out[i, j] += unit * sum_lanes(total)


@inline
def _weigh(
    x: np.ndarray,
    a: int,
    y: np.ndarray,
    b: int,
    bits: tuple[int, ...],
    nearest: int | None,
    weights: Lanes,
) -> Lanes:
    """Return the weights between window `a` and each window from `b` on."""
    distance = splat(y, 0)
    for part in range(1 if nearest is None else len(y)):
        different = splat(y, 0)
        for bit in range(len(bits)):
            plane = load(y, (part * len(bits) + bit) * y.shape[2] + b)
            different |= plane ^ x[part, bit, np.uint64(a)]
        distance += popcount(different)
    if nearest is not None:
        distance -= nearest  # which wraps nearer ones past the table
    return permute(weights, minimum(distance, _LANES - 1))


@inline
def _widen(sums: Lanes) -> Lanes:
    """Add each four 16-bit lanes into one of 64 bits."""
    halves = reinterpret(np.uint32(0), sums)
    wide = reinterpret(np.uint64(0), (halves & 0xFFFF) + (halves >> 16))
    return (wide & 0xFFFFFFFF) + (wide >> 32)
