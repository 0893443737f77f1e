"""What the solver asks of a Gram matrix, and the matrix that is already there."""

from abc import ABC, abstractmethod

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.simd import VECTOR_BYTES
from seqsvm.kernels.mapped import mapping_of, row_batches
from seqsvm.kernels.weighted_sums import Terms, read_only
from seqsvm.solver.state import PADDING

_NARROW = 8  # a subset with fewer than one in so many columns is read value by value


class GramRows(ABC):
    """A symmetric matrix, which may be too large to hold.

    Attributes
    ----------
    size
        The number of samples.
    block_size
        The working set that balances the cost of a block against that of a product.
    concurrent
        Whether several threads may use it at once.
    """

    size: int
    block_size = 256
    concurrent = False

    @abstractmethod
    def block(self, samples: np.ndarray) -> np.ndarray:
        """Return K[samples][:, samples]."""

    @abstractmethod
    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return weights @ K[samples] in float64."""

    def subset(self, samples: np.ndarray) -> "GramRows":
        """Return the matrix of some of the samples."""
        return _Subset(self, samples)

    def for_machines(self, sizes: list[int]) -> "GramRows":
        """Return this matrix in the best form for machines with so many samples each."""
        return self

    def trains_at_once(self, sizes: list[int]) -> bool:
        """Return whether such machines may each have a thread."""
        return self.concurrent

    def scores(self, rows: np.ndarray, support: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return K[rows][:, support] @ coefficients.T."""
        products = [self.product(support[own != 0], own[own != 0])[rows] for own in coefficients]
        return np.column_stack(products)

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        """Return a new float64 `block`, with zeros up to the width that `smo` takes."""
        block, square = self.block(samples), padded_square(len(samples))
        square[: len(block), : len(block)] = block
        return square

    def dense(self) -> np.ndarray:
        """Return the whole matrix as a new float64 array."""
        return np.array(self.block(np.arange(self.size)), np.float64, copy=None)


class _Subset(GramRows):
    def __init__(self, whole: GramRows, rows: np.ndarray) -> None:
        self._whole, self._rows = whole, rows
        self.size, self.block_size = len(rows), whole.block_size

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._whole.block(self._rows[samples])

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._whole.product(self._rows[samples], weights)[self._rows]


class StoredRows(GramRows):
    """The samples `rows` of a `matrix` in memory or `mapped` from a file. It is never copied."""

    block_size = 128
    concurrent = True

    def __init__(self, matrix: np.ndarray, rows: np.ndarray | None = None) -> None:
        self.matrix = read_only(matrix.T if matrix.strides[0] < matrix.strides[1] else matrix)
        self.mapped = mapping_of(matrix) is not None
        self.rows = np.arange(len(matrix)) if rows is None else rows
        self.size = len(self.rows)

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._gather(samples, np.empty((len(samples), len(samples))))

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        return self._gather(samples, padded_square(len(samples)))

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        narrow = _NARROW * self.size < len(self.matrix)
        rows, out = self.rows[samples], np.zeros(self.size if narrow else len(self.matrix))
        for batch in row_batches(self.matrix, len(rows)):
            if narrow:
                _add_columns(self.matrix, rows[batch], weights[batch], self.rows, out)
            else:
                add_rows(self.matrix, rows[batch], weights[batch], out)
        return out if narrow else out[self.rows]

    def subset(self, samples: np.ndarray) -> GramRows:
        return StoredRows(self.matrix, self.rows[samples])

    def scores(self, rows: np.ndarray, support: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        terms, scores = Terms.of(coefficients), np.empty((len(rows), len(coefficients)))
        for batch in row_batches(self.matrix, len(rows)):
            scores[batch] = terms.score(self.matrix, self.rows[rows[batch]], self.rows[support])
        return scores

    def _gather(self, samples: np.ndarray, out: np.ndarray) -> np.ndarray:
        rows = self.rows[samples]
        for batch in row_batches(self.matrix, len(rows)):
            gather(self.matrix, rows[batch], rows, out[batch])
        return out


def padded_square(size: int) -> np.ndarray:
    """Return room for a block of `size` variables, with zeros up to the width that `smo` takes."""
    width = size + -size % PADDING
    return _padded_room(size, width).reshape(width, width)


@jit
def _padded_room(size: int, width: int) -> np.ndarray:
    """Return room for a square that starts on a vector's boundary, with zeros beyond `size`."""
    room = np.empty(width * width + PADDING)
    first = -np.int64(room.ctypes.data) % VECTOR_BYTES // 8
    for i in range(width):
        for j in range(size if i < size else 0, width):
            room[first + i * width + j] = 0
    return room[first : first + width * width]


@jit
def add_rows(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add weights @ matrix[rows] to `out`, one row after another whatever the batch."""
    # Four rows at a time keep more of the memory's bandwidth busy than one does.
    whole = len(rows) - len(rows) % 4
    for k in range(0, whole, 4):
        a, b = matrix[rows[k]], matrix[rows[k + 1]]
        c, d = matrix[rows[k + 2]], matrix[rows[k + 3]]
        u, v, w, x = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(out)):
            out[j] = out[j] + u * a[j] + v * b[j] + w * c[j] + x * d[j]
    for k in range(whole, len(rows)):
        a, u = matrix[rows[k]], weights[k]
        for j in range(len(out)):
            out[j] += u * a[j]


@jit
def subtract_product(Q: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Subtract weights @ Q from `out`, skipping the weights that are zero."""
    for i in range(len(weights)):
        row, weight = Q[i], weights[i]
        for j in range(len(out) if weight else 0):
            out[j] -= weight * row[j]


@jit
def _add_columns(
    matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(rows)):
        row, weight = matrix[rows[k]], weights[k]
        for j in range(len(out)):
            out[j] += weight * row[np.uint64(columns[j])]


@jit
def gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Copy matrix[rows][:, columns] to the top left of `out`."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uint64(columns[j])]
