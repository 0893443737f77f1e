"""Three ways to add one spectrum to a matrix, for words that are rare, common and everywhere."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqsvm.core.config import thread_count
from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.core.runs import batches
from seqsvm.core.simd import VECTOR_BYTES, aligned_empty, load_as, splat, store
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.kmers.words import Vocabulary

STRIP = VECTOR_BYTES  # columns
_FULL = 255  # the greatest count in a byte
_BURST = (2**16 - 1) // _FULL  # how many such counts a 16-bit lane can sum
_ONE, _UNROLLED = np.uint64(1), np.uint64(8)


@dataclass(frozen=True)
class Product:
    """Word counts of `X` times those of `Y`, to be scaled and added to `out` from column `left` on.

    Row i needs only the sequences of `Y` from `diagonal + i` on, which halves the work on a
    symmetric matrix. Others may be added too.
    """

    X: Windows
    Y: Windows
    vocabulary: Vocabulary
    out: np.ndarray
    left: int
    diagonal: int
    row_scales: np.ndarray
    column_scales: np.ndarray

    def add_by_postings(self) -> None:
        """List the columns that hold each word, and visit those lists."""
        starts = np.zeros(self.vocabulary.size + 2, np.uint32)
        columns = np.zeros(self.Y.n_residues + 1, np.uint16)
        _list_columns(self.vocabulary.numbers(self.Y), self.Y.offsets, starts, columns)
        sum_type = np.int32 if self.X.longest * self.Y.longest < 2**31 else np.int64

        def add(rows: slice) -> None:
            X, sums = self.X[rows], np.zeros(len(self.Y), sum_type)
            sources = self.vocabulary.numbers(X), X.offsets, starts, columns
            counts = np.zeros(len(starts), np.uint32)
            target = self.out[rows], self.left, self.row_scales[rows], self.column_scales
            _add_postings(*sources, counts, sums, self.diagonal + rows.start, *target)

        self._by_rows(add)

    def add_by_strips(self) -> None:
        """Count each word in a strip of columns, so that one vector of bytes serves them all."""
        x, y = self.vocabulary.numbers(self.X), self.vocabulary.numbers(self.Y)

        def add(share: int) -> None:
            counts = aligned_empty((self.vocabulary.size + 1) * STRIP, np.uint8).reshape(-1, STRIP)
            for first in strips[share::shares]:
                offsets = self.Y.offsets[first : first + STRIP + 1]
                columns = y, offsets[:-1].copy(), offsets[1:]
                n_rows = first + STRIP - self.diagonal
                scales = self.row_scales[:n_rows], self.column_scales[first:]
                _add_strip(
                    x, self.X.offsets, *columns, counts, self.out, self.left + first, *scales
                )

        strips = range(0, len(self.Y), STRIP)
        shares = min(len(strips), thread_count())
        run(add, range(shares))

    def add_by_blas(self) -> None:
        """Multiply dense matrices of counts, in single precision while that is exact."""
        counts = self._counts(self.Y, self.Y.longest)
        largest = float(counts.max(initial=0))

        def add(rows: slice) -> None:
            X, first = self.X[rows], max(self.diagonal + rows.start, 0)
            tile = self._counts(X, largest * X.longest) @ counts[first:].T
            scales = self.row_scales[rows], self.column_scales[first:]
            _add_tile(tile, self.out[rows], self.left + first, *scales)

        self._by_rows(add)

    def _by_rows(self, add: Callable[[slice], None]) -> None:
        run(add, batches(self.X.offsets, 2**16, 256))

    def _counts(self, X: Windows, bound: float) -> np.ndarray:
        dtype = np.float32 if bound < 2**24 else np.float64
        counts = np.zeros((len(X), self.vocabulary.size + 1), dtype)
        _count_words(self.vocabulary.numbers(X), X.offsets, counts)
        return counts[:, :-1]


@jit
def _list_columns(
    words: np.ndarray, offsets: np.ndarray, starts: np.ndarray, columns: np.ndarray
) -> None:
    """List the column of each occurrence of a word, from the last down, at the word's start."""
    no_word = len(starts) - 2
    for word in words:
        starts[word] += word != no_word
    for word in range(1, len(starts)):
        starts[word] += starts[word - 1]
    for column in range(len(offsets) - 1):
        for word in words[offsets[column] : offsets[column + 1]]:
            if word != no_word:
                starts[word] -= 1
                columns[starts[word]] = column


@jit
def _add_postings(
    words: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    diagonal: int,
    out: np.ndarray,
    left: int,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
) -> None:
    for i in range(len(offsets) - 1):
        first, own = max(diagonal + i, 0), words[offsets[i] : offsets[i + 1]]
        for word in own:  # this also fetches all the lists at once, with no branch to wait for
            counts[word] += columns[starts[word]] >= first
        for word in own:
            count, counts[word] = counts[word], 0
            entry, stop = np.uint64(starts[word]), np.uint64(starts[word + _ONE] if count else 0)
            while entry + _UNROLLED <= stop and columns[entry + _UNROLLED - _ONE] >= first:
                for step in range(_UNROLLED):
                    sums[columns[entry + step]] += count
                entry += _UNROLLED
            while entry < stop and columns[entry] >= first:
                sums[columns[entry]] += count
                entry += _ONE
        _move_row(sums[first:], out[i, left + first :], row_scales[i], column_scales[first:])


@jit
def _add_strip(
    x: np.ndarray,
    x_offsets: np.ndarray,
    y: np.ndarray,
    cursors: np.ndarray,
    stops: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
    left: int,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
) -> None:
    """Add the columns `y[cursors[j] : stops[j]]`, in as many rounds as keep `counts` in bytes."""
    sums, burst_sums = np.zeros(len(cursors), np.int64), np.empty(STRIP, np.uint16)
    while _count_strip(y, cursors, stops, counts):
        for i in range(len(row_scales)):
            for start in range(x_offsets[i], x_offsets[i + 1], _BURST):
                low = high = splat(burst_sums, 0)
                stop = min(start + _BURST, x_offsets[i + 1])
                for window in range(np.uint64(start), np.uint64(stop)):
                    low += load_as(burst_sums, counts, x[window] * STRIP)
                    high += load_as(burst_sums, counts, x[window] * STRIP + STRIP // 2)
                store(burst_sums, 0, low)
                store(burst_sums, STRIP // 2, high)
                for j in range(len(sums)):
                    sums[j] += burst_sums[j]
            _move_row(sums, out[i, left:], row_scales[i], column_scales)


@jit
def _count_strip(y: np.ndarray, cursors: np.ndarray, stops: np.ndarray, counts: np.ndarray) -> bool:
    """Count each column's next words afresh, until a count is full. Tell if there were any."""
    for word in range(len(counts)):
        store(counts, word * STRIP, splat(counts, 0))
    no_word, counted = len(counts) - 1, False
    for j in range(len(cursors)):
        for word in y[cursors[j] : stops[j]]:
            if counts[word, j] == _FULL:
                break
            counts[word, j] += word != no_word
            cursors[j] += 1
            counted = True
    return counted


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
