"""K-mer kernels as weighted sums of spectra, each on a subset of a window's positions.

The work grows with the number of subsets and of equal words, so this suits large alphabets, few
mismatches and long sequences.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget
from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.core.progress import track
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.words import (
    Vocabulary,
    Windows,
    batches,
    lists_every_word,
    vocabulary_of,
)
from seqsvm.kernels.tiles import Pair, Tiling, _mirror

# Rough seconds on one core.
_PER_SUBSET = 5e-5
_PER_LISTED_WINDOW, _PER_HASHED_WINDOW = 1.5e-9, 8e-9
_PER_VALUE = 6e-10
_PER_POSTING, _PER_PRODUCT = 4e-10, 1.2e-11

_INDEX_BYTES = 64  # for each residue, at most
_WIDEST_PANEL = 2**13  # columns, so that a row's sums stay in cache


@dataclass(frozen=True)
class Spectra:
    """The kernel with these `weights` between the sequences `X` and `Y`."""

    X: Windows
    Y: Windows
    weights: Weights

    def tiling(self) -> Tiling:
        """Return how to compute the matrix."""
        X, Y = self.X, self.Y
        seconds = sum(
            count * (reading_seconds(Y, size, X.n_residues) + min(self._product_seconds(size)))
            + count * _PER_VALUE * len(X) * len(Y)
            for size, count in self.weights.n_subsets.items()
        )
        speed = (X.n_residues + 1) * (Y.n_residues + 1) / seconds
        return _InPlace(self, (X.sizes, Y.sizes), speed)

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        part = Spectra(self.X[rows], self.Y[columns], self.weights)
        return part.tiling().matrix(np.float64, symmetric=False)

    def add_to(self, out: np.ndarray, scales: Pair, *, upper: bool) -> None:
        """Add the scaled matrix, or its upper half, to `out`, indexing a few columns at a time."""
        residues = max(2**18, out.nbytes / 4 / _INDEX_BYTES, self.Y.n_residues / 8)
        residues = min(residues, memory_budget() / _INDEX_BYTES)
        panels = batches(self.Y.offsets, residues, _WIDEST_PANEL)
        with track("Kernel matrix", len(panels) * sum(self.weights.n_subsets.values())) as advance:
            for columns in panels:
                Y = self.Y[columns]
                X = self.X[0 : columns.stop] if upper else self.X
                parts = [(rows, X[rows]) for rows in batches(X.offsets, 2**16, 256)]
                for positions, weight in self.weights.subsets():
                    by_postings, by_counts = self._product_seconds(len(positions))
                    kind = _Counts if by_counts < by_postings else _Postings
                    index = kind(Y, vocabulary_of(Y, positions))
                    factors = weight * scales[0], scales[1][columns]
                    run(partial(_add_rows, index, out, columns, factors, upper), parts)
                    advance(1)

    def _product_seconds(self, size: int) -> tuple[float, float]:
        """Estimate one spectrum's product by posting lists, and by dense counts."""
        X, Y = self.X, self.Y
        chance = (1.15 / Y.n_letters) ** size  # some letters are commoner than others
        postings = _PER_POSTING * X.n_residues * min(Y.n_residues * chance, len(Y))
        if not lists_every_word(Y, size) or Y.n_letters**size * len(Y) > 32 * Y.n_residues:
            return postings, np.inf
        return postings, _PER_PRODUCT * Y.n_letters**size * (len(X) + 32) * (len(Y) + 32)


class _InPlace(Tiling):
    """Adds each spectrum to the result in turn, as indexing all at once could outweigh it."""

    compute: Spectra

    def matrix(
        self, dtype: DTypeLike, *, symmetric: bool, scales: Pair | None = None
    ) -> np.ndarray:
        n_rows, n_columns = map(len, self.sizes)
        out = np.zeros((n_rows, n_columns), dtype)
        if out.size:
            scales = scales or (np.ones(n_rows), np.ones(n_columns))
            self.compute.add_to(out, scales, upper=symmetric)
        if symmetric:
            _mirror(out, np.arange(n_rows), 0, n_rows)
        return out


def reading_seconds(Y: Windows, size: int, n_windows: int) -> float:
    """Estimate the time to number the words of `size` letters in `Y`, and `n_windows` more."""
    per_window = _PER_LISTED_WINDOW if lists_every_word(Y, size) else _PER_HASHED_WINDOW
    return _PER_SUBSET + per_window * (Y.n_residues + n_windows)


def paired_spectra(X: Windows, Y: Windows, weights: Weights) -> np.ndarray:
    """Return the kernel between each sequence of `X` and the one at the same index of `Y`."""
    totals = np.zeros(len(X))
    for positions, weight in weights.subsets():
        vocabulary = vocabulary_of(Y, positions)
        y = vocabulary.numbers(Y)
        x = y if X is Y else vocabulary.numbers(X)
        counts = np.zeros(vocabulary.size + 1, np.uint32)
        _add_equal_pairs(x, X.offsets, y, Y.offsets, counts, weight, totals)
    return totals


class _Postings:
    """For each word, the columns that hold it and how often, from the last column down."""

    def __init__(self, Y: Windows, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._lists = (
            np.zeros((vocabulary.size + 1, 2), np.uint32),
            np.empty(Y.n_residues, np.uint16),
            np.empty(Y.n_residues, np.uint32),
        )
        _list_columns(vocabulary.numbers(Y), Y.offsets, *self._lists)

    def add(self, X: Windows, out: np.ndarray, left: int, diagonal: int, scales: Pair) -> None:
        """Add row i to `out[i, left:]`, from its column `diagonal + i` on."""
        words, sums = self._vocabulary.numbers(X), np.zeros(len(scales[1]), np.int64)
        _add_postings(words, X.offsets, *self._lists, sums, out, left, diagonal, *scales)


class _Counts:
    """Every word's count in every column, for words so common that BLAS is quicker."""

    def __init__(self, Y: Windows, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._counts = self._count(Y, np.float32 if Y.sizes.max() < 2**24 else np.float64)
        self._largest = float(self._counts.max())

    def add(self, X: Windows, out: np.ndarray, left: int, diagonal: int, scales: Pair) -> None:
        """Add row i to `out[i, left:]`, from its column `diagonal` on."""
        exact = np.float32 if self._largest * X.sizes.max() < 2**24 else np.float64
        first = max(diagonal, 0)
        tile = self._count(X, exact) @ self._counts[first:].T
        _add_tile(tile, out, left + first, scales[0], scales[1][first:])

    def _count(self, X: Windows, dtype: type) -> np.ndarray:
        counts = np.zeros((len(X), self._vocabulary.size + 1), dtype)
        _count_words(self._vocabulary.numbers(X), X.offsets, counts)
        return counts[:, :-1]


def _add_rows(
    index: _Postings | _Counts,
    out: np.ndarray,
    columns: slice,
    scales: Pair,
    upper: bool,
    part: tuple[slice, Windows],
) -> None:
    rows, X = part
    diagonal = rows.start - columns.start if upper else -len(X)
    index.add(X, out[rows], columns.start, diagonal, (scales[0][rows], scales[1]))


@jit
def _list_columns(
    words: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    no_word, filled = len(bounds) - 1, 0
    for word in words:
        bounds[word, 1] += 1
    for word in range(len(bounds)):
        room = bounds[word, 1]
        bounds[word, 0] = bounds[word, 1] = filled
        filled += room
    for column in range(len(offsets) - 2, -1, -1):
        for word in words[offsets[column] : offsets[column + 1]]:
            start, stop = bounds[word, 0], bounds[word, 1]
            if stop > start and columns[stop - 1] == column:
                counts[stop - 1] += 1
            elif word != no_word:
                columns[stop], counts[stop], bounds[word, 1] = column, 1, stop + 1


@jit
def _add_postings(
    words: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
    left: int,
    diagonal: int,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
) -> None:
    for i in range(len(offsets) - 1):
        first = max(diagonal + i, 0)
        for word in words[offsets[i] : offsets[i + 1]]:
            for entry in range(np.uint64(bounds[word, 0]), np.uint64(bounds[word, 1])):
                if columns[entry] < first:
                    break
                sums[columns[entry]] += counts[entry]
        _move_row(sums[first:], out[i, left + first :], row_scales[i], column_scales[first:])


@jit
def _count_words(words: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(counts)):
        for word in words[offsets[i] : offsets[i + 1]]:
            counts[i, word] += 1


@jit
def _add_tile(
    tile: np.ndarray, out: np.ndarray, left: int, row_scales: np.ndarray, column_scales: np.ndarray
) -> None:
    for i in range(len(tile)):
        _move_row(tile[i], out[i, left:], row_scales[i], column_scales)


@inline
def _move_row(sums: np.ndarray, out: np.ndarray, scale: float, column_scales: np.ndarray) -> None:
    for j in range(len(sums)):
        out[j] += sums[j] * (scale * column_scales[j])
        sums[j] = 0


@jit
def _add_equal_pairs(
    x: np.ndarray,
    x_offsets: np.ndarray,
    y: np.ndarray,
    y_offsets: np.ndarray,
    counts: np.ndarray,
    weight: float,
    totals: np.ndarray,
) -> None:
    for i in range(len(totals)):
        counted, pairs = y[y_offsets[i] : y_offsets[i + 1]], 0
        for word in counted:
            counts[word] += 1
        counts[-1] = 0  # the windows with no word
        for word in x[x_offsets[i] : x_offsets[i + 1]]:
            pairs += counts[word]
        for word in counted:
            counts[word] = 0
        totals[i] += weight * pairs
