"""Two indexes of the words in some sequences, each of which adds one spectrum to a matrix.

The indexed sequences are the matrix's columns from `left` on. Row i needs only those from
`diagonal + i` on, which halves the work on a symmetric matrix.
"""

import numpy as np

from seqsvm.core.jit import inline, jit
from seqsvm.kernels.kmers.windows import Windows
from seqsvm.kernels.kmers.words import Vocabulary
from seqsvm.kernels.tiles import Pair


class Postings:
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
        """Add the rows of `X`, times the `scales` of rows and columns, to `out`."""
        words, sums = self._vocabulary.numbers(X), np.zeros(len(scales[1]), np.int64)
        _add_postings(words, X.offsets, *self._lists, sums, out, left, diagonal, *scales)


class Counts:
    """Every word's count in every column, for words so common that BLAS is quicker."""

    def __init__(self, Y: Windows, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._counts = self._count(Y, np.float32 if Y.sizes.max() < 2**24 else np.float64)
        self._largest = float(self._counts.max())

    def add(self, X: Windows, out: np.ndarray, left: int, diagonal: int, scales: Pair) -> None:
        """Add the rows of `X`, times the `scales` of rows and columns, to `out`."""
        exact = np.float32 if self._largest * X.sizes.max() < 2**24 else np.float64
        first = max(diagonal, 0)
        tile = self._count(X, exact) @ self._counts[first:].T
        _add_tile(tile, out, left + first, scales[0], scales[1][first:])

    def _count(self, X: Windows, dtype: type) -> np.ndarray:
        counts = np.zeros((len(X), self._vocabulary.size + 1), dtype)
        _count_words(self._vocabulary.numbers(X), X.offsets, counts)
        return counts[:, :-1]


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
