"""The two ways to compute the subsequence kernel: by listing features, and pair by pair.

Both leave out the factor decay^k of every subsequence, so a weight is decay^(letters skipped).
Weights that only decay would sink into denormal numbers, which are very slow. So negligible ones
are dropped, or, where that is cheaper, held up by a floor that is dropped at the end.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.core.runs import offsets_of
from seqsvm.core.simd import (
    Lanes,
    aligned_empty,
    doubled,
    lane_count,
    lanes,
    load,
    load_as,
    multiply_add,
    store,
    where,
)
from seqsvm.kernels.alphabets import Encoded

PAIRS_AT_ONCE = 2 * lane_count(np.float64)

_FLOOR = 1e-280
_NEGLIGIBLE = 1e-140  # so that the product of two features is not denormal either


@dataclass(frozen=True)
class Walks:
    """The subsequences of `k` standard letters, which lose `decay` for each letter they skip."""

    k: int
    decay: float

    def features(self, X: Encoded) -> np.ndarray:
        """Return each sequence's weight for every possible subsequence."""
        n_letters = max(X.alphabet.n_standard, 1)
        sizes = n_letters ** np.arange(self.k)
        starts = offsets_of(sizes + PAIRS_AT_ONCE)  # room for a vector after each
        size = n_letters**self.k
        out = np.zeros(len(X) * size + PAIRS_AT_ONCE)
        prefixes = np.empty(starts[-1])
        _list(X.codes, X.offsets, n_letters, self.decay, sizes, starts, prefixes, out)
        return out[:-PAIRS_AT_ONCE].reshape(len(X), size)

    def between(self, X: Encoded, Y: Encoded, wanted: np.ndarray) -> np.ndarray:
        """Return the `wanted` values of `X` against `Y`, which is sorted longest first."""
        batches = np.logical_or.reduceat(wanted, range(0, len(Y), PAIRS_AT_ONCE), axis=1)
        out = np.zeros((len(X), batches.shape[1] * PAIRS_AT_ONCE))
        sides = _letters(X), X.offsets, _letters(Y), Y.offsets
        queries, targets, levels = self._room(X, Y)
        _between(*sides, batches, self.k, self.decay, queries, targets, levels, out)
        return np.ascontiguousarray(out[:, : len(Y)])

    def own(self, X: Encoded) -> np.ndarray:
        """Return the value of each sequence against itself. They are sorted longest first."""
        out = np.empty(len(X) + PAIRS_AT_ONCE)
        _, targets, levels = self._room(X, X)
        _own(_letters(X), X.offsets, self.k, self.decay, targets, levels, out)
        return out[: len(X)]

    def _room(self, X: Encoded, Y: Encoded) -> list[np.ndarray]:
        """Return room for the queries, the targets and an odd number of levels."""
        height, width = (int(side.lengths.max(initial=0)) for side in (X, Y))
        shapes = [(height,), (width,), (self.k | 1, width + 1)]
        return [
            aligned_empty(prod(shape) * PAIRS_AT_ONCE, float).reshape(*shape, PAIRS_AT_ONCE)
            for shape in shapes
        ]


def _letters(X: Encoded) -> np.ndarray:
    """Return the codes as floats, with NaN, which equals nothing, for an ambiguous letter."""
    return np.where(X.codes < X.alphabet.n_standard, X.codes, np.nan)


@jit
def _list(
    codes: np.ndarray,
    offsets: np.ndarray,
    n_letters: int,
    decay: float,
    sizes: np.ndarray,
    starts: np.ndarray,
    prefixes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Extend, at each residue, the weights of all the shorter subsequences that end before it.

    Those of p letters are `sizes[p]` values from `prefixes[starts[p]]`, ordered by last letter.
    """
    k, size = len(sizes), sizes[-1] * n_letters
    for i in range(len(offsets) - 1):
        for place in range(len(prefixes)):
            prefixes[place] = place == 0
        for code in codes[offsets[i] : offsets[i + 1]]:
            for p in range(k - 1, -1, -1):
                if code < n_letters and p == k - 1:
                    _add(prefixes, starts[p], sizes[p], out, i * size + code * sizes[p])
                elif code < n_letters:
                    _add(prefixes, starts[p], sizes[p], prefixes, starts[p + 1] + code * sizes[p])
                if p:
                    for place in range(starts[p], starts[p] + sizes[p], lanes(out)):
                        weights = load(prefixes, place)
                        store(prefixes, place, where(weights > _NEGLIGIBLE, weights * decay, 0))


@inline
def _add(source: np.ndarray, start: int, count: int, target: np.ndarray, place: int) -> None:
    """Add whole vectors: `source` holds zeros after its `count` values."""
    for step in range(0, count, lanes(source)):
        store(target, place + step, load(target, place + step) + load(source, start + step))


@jit
def _between(
    x: np.ndarray,
    x_offsets: np.ndarray,
    y: np.ndarray,
    y_offsets: np.ndarray,
    wanted_batches: np.ndarray,
    k: int,
    decay: float,
    queries: np.ndarray,
    targets: np.ndarray,
    levels: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, out.shape[1], PAIRS_AT_ONCE):
        batch = _interleave(y, y_offsets, first, targets)
        for i in range(len(out)):
            if not wanted_batches[i, first // PAIRS_AT_ONCE]:
                continue
            query = x[x_offsets[i] : x_offsets[i + 1]]
            for position in range(len(query)):
                store(queries, position * PAIRS_AT_ONCE, doubled(x) + query[position])
            store(out[i], first, _walk(queries[: len(query)], batch, k, decay, levels))


@jit
def _own(
    x: np.ndarray,
    offsets: np.ndarray,
    k: int,
    decay: float,
    targets: np.ndarray,
    levels: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(offsets) - 1, PAIRS_AT_ONCE):
        batch = _interleave(x, offsets, first, targets)
        store(out, first, _walk(batch, batch, k, decay, levels))


@jit
def _interleave(
    letters: np.ndarray, offsets: np.ndarray, first: int, room: np.ndarray
) -> np.ndarray:
    """Return positions x lanes for the sequences from the longest, `first`, on, padded with NaN."""
    offsets = offsets[first : first + PAIRS_AT_ONCE + 1]
    out = room[: offsets[1] - offsets[0]]
    for position in range(len(out)):
        store(out, position * PAIRS_AT_ONCE, doubled(out) + np.nan)
    for lane in range(len(offsets) - 1):
        for position, letter in enumerate(letters[offsets[lane] : offsets[lane + 1]]):
            out[position, lane] = letter
    return out


@inline
def _walk(
    queries: np.ndarray, targets: np.ndarray, k: int, decay: float, levels: np.ndarray
) -> Lanes:
    """Run the recurrence of Lodhi et al. (2002) on one pair in each lane.

    `levels[p, j]` sums the common subsequences of p letters in the query so far and the first j
    letters of the target, decayed up to those two ends: their K'. `along` is their K''. A pass
    takes two levels, so that each works while the other waits for its last sum.
    """
    zero, step = doubled(levels), PAIRS_AT_ONCE
    stride, end = levels.shape[1] * step, len(targets) * step
    for p in range(len(levels)):
        for j in range(0, end + step, step):
            store(levels, p * stride + j, zero + (0.0 if p else 1.0))
    total = zero
    for i in range(len(queries)):
        letter = load_as(zero, queries, i * step)
        for j in range(0, end, step):
            equal = load_as(zero, targets, j) == letter
            total += where(equal, load_as(zero, levels, (k - 1) * stride + j), 0)
        for p in range(len(levels) - 1, 0, -2):
            along_upper = along_lower = lower = zero
            for j in range(0, end, step):
                equal = load_as(zero, targets, j) == letter
                lowest, place = load_as(zero, levels, (p - 2) * stride + j), p * stride + j + step
                along_upper = multiply_add(along_upper, decay, where(equal, lower, _FLOOR))
                along_lower = multiply_add(along_lower, decay, where(equal, lowest, _FLOOR))
                upper, lower = load_as(zero, levels, place), load_as(zero, levels, place - stride)
                store(levels, place, multiply_add(upper, decay, along_upper))
                store(levels, place - stride, multiply_add(lower, decay, along_lower))
    return where(total < _NEGLIGIBLE, 0, total)
