"""K-mer kernels as weighted sums of spectra, each on a subset of a window's positions.

The work grows with the number of subsets and of equal words, so this suits large alphabets, few
mismatches and long sequences.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget
from seqsvm.core.jit import jit
from seqsvm.core.progress import track
from seqsvm.core.runs import batches
from seqsvm.kernels.kmers.products import STRIP, Product
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.kmers.words import lists_every_word, vocabulary_of
from seqsvm.kernels.tiles import LABEL, Pair, Tiling, mirror

# Rough seconds on one core.
_PER_SUBSET = 5e-5
_PER_LISTED_WINDOW, _PER_HASHED_WINDOW = 1.5e-9, 8e-9
_PER_VALUE = 1e-9
_WORTH_COMPILING = 1e-3  # the least that a second way must save
_PER_INDEXED, _PER_LIST, _PER_POSTING = 2e-9, 8e-9, 4e-10
_PER_STRIP, _PER_PRODUCT = 7e-10, 1.2e-11

_INDEX_BYTES = 64  # for each residue, at most
_MOST_STRIP_WORDS = 2**14  # so that a strip's counts stay in cache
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
            count * (reading_seconds(Y, size, X.n_residues) + self._quickest_product(size)[0])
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
        quickest = {size: self._quickest_product(size)[1] for size in self.weights.by_size}
        with track(LABEL, len(panels) * sum(self.weights.n_subsets.values())) as advance:
            for columns in panels:
                Y = self.Y[columns]
                X = self.X[0 : columns.stop] if upper else self.X
                diagonal = -columns.start if upper else -len(X)
                for positions, weight in self.weights.subsets():
                    target = out, columns.start, diagonal, weight * scales[0][: len(X)]
                    words = vocabulary_of(Y, positions)
                    quickest[len(positions)](Product(X, Y, words, *target, scales[1][columns]))
                    advance(1)

    def _quickest_product(self, size: int) -> tuple[float, Callable[[Product], None]]:
        """Return the least estimated seconds for a spectrum of `size`, and the way to it."""
        X, Y, n_words = self.X, self.Y, self.Y.n_letters**size
        chance = (1.2 / Y.n_letters) ** size  # some letters are commoner than others
        matches = Y.n_residues * chance  # of each window
        visits = min(X.n_residues, len(X) * n_words)
        per_visit = _PER_LIST * min(matches, 1) + _PER_POSTING * matches
        seconds = {Product.add_by_postings: visits * per_visit + _PER_INDEXED * Y.n_residues}
        if n_words <= _MOST_STRIP_WORDS:
            strips = -(-len(Y) // STRIP) + matches / STRIP / 64  # full ones repeat
            seconds[Product.add_by_strips] = _PER_STRIP * strips * (X.n_residues + n_words)
        if n_words * len(Y) <= 4 * Y.n_residues:
            seconds[Product.add_by_blas] = _PER_PRODUCT * n_words * (len(X) + 32) * (len(Y) + 32)
        way = min(seconds, key=seconds.__getitem__)
        if seconds[Product.add_by_postings] < seconds[way] + _WORTH_COMPILING:
            way = Product.add_by_postings
        return seconds[way], way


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
            mirror(out)
        return out


def reading_seconds(Y: Windows, size: int, n_windows: int) -> float:
    """Estimate the time to number the words of `size` letters in `Y`, and `n_windows` more."""
    per_window = _PER_LISTED_WINDOW if lists_every_word(Y, size) else _PER_HASHED_WINDOW
    return _PER_SUBSET + per_window * (Y.n_residues + n_windows)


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
