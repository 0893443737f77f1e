"""K-mer kernels as weighted sums of spectra, each on a subset of a window's positions.

The work grows with the number of subsets and of equal words, so this suits large alphabets, few
mismatches and long sequences.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.progress import track
from seqsvm.kernels.kmers.indexes import Counts, Postings
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows, batches
from seqsvm.kernels.kmers.words import lists_every_word, vocabulary_of
from seqsvm.kernels.tiles import Pair, Tiling, _mirror

# Rough seconds on one core.
_PER_SUBSET = 5e-5
_PER_LISTED_WINDOW, _PER_HASHED_WINDOW = 1.5e-9, 8e-9
_PER_VALUE = 1e-9
_PER_LIST, _PER_POSTING, _PER_PRODUCT = 4e-9, 4.5e-10, 1.2e-11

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

    def paired(self) -> np.ndarray:
        """Return the kernel between each sequence of `X` and the one at the same index of `Y`."""
        X, Y, totals = self.X, self.Y, np.zeros(len(self.X))
        for positions, weight in self.weights.subsets():
            vocabulary = vocabulary_of(Y, positions)
            y = vocabulary.numbers(Y)
            x = y if X is Y else vocabulary.numbers(X)
            counts = np.zeros(vocabulary.size + 1, np.uint32)
            _add_equal_pairs(x, X.offsets, y, Y.offsets, counts, weight, totals)
        return totals

    def paired_seconds(self) -> float:
        """Estimate the time that `paired` takes."""
        sizes = self.weights.n_subsets.items()
        return sum(count * reading_seconds(self.Y, size, 0) for size, count in sizes)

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
                    kind = Counts if by_counts < by_postings else Postings
                    index = kind(Y, vocabulary_of(Y, positions))
                    factors = weight * scales[0], scales[1][columns]
                    run(partial(_add_rows, index, out, columns, factors, upper), parts)
                    advance(1)

    def _product_seconds(self, size: int) -> tuple[float, float]:
        """Estimate one spectrum's product by posting lists, and by dense counts."""
        X, Y = self.X, self.Y
        chance = (1.2 / Y.n_letters) ** size  # some letters are commoner than others
        found = min(Y.n_residues * chance, len(Y))
        postings = X.n_residues * (_PER_LIST * min(found, 1) + _PER_POSTING * found)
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


def _add_rows(
    index: Postings | Counts,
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
