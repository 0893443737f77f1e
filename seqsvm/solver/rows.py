"""What the solver asks of a Gram matrix, and the matrix that is already there."""

from abc import ABC, abstractmethod

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.simd import aligned_empty
from seqsvm.kernels.vector_tiles import read_only
from seqsvm.solver.smo import PADDING


class GramRows(ABC):
    """A symmetric matrix, which may be too large to hold.

    Attributes
    ----------
    size
        The number of samples.
    block_size
        The working set that balances the cost of a block against that of a product.
    concurrent
        Whether several machines gain by using it at once.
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

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        """Return a new float64 `block`, with zeros up to the width that `smo` takes."""
        return StoredRows(self.block(samples)).padded_block(np.arange(len(samples)))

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
    """The samples `rows` of a matrix in memory or mapped from a file. It is never copied."""

    concurrent = True

    def __init__(self, matrix: np.ndarray, rows: np.ndarray | None = None) -> None:
        self._matrix = read_only(matrix.T if matrix.strides[0] < matrix.strides[1] else matrix)
        self._rows = np.arange(len(matrix)) if rows is None else rows
        self.size = len(self._rows)

    def block(self, samples: np.ndarray) -> np.ndarray:
        out = np.empty((len(samples), len(samples)))
        _gather(self._matrix, self._rows[samples], out)
        return out

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        width = len(samples) + -len(samples) % PADDING
        out = aligned_empty(width**2, np.float64).reshape(width, width)
        _gather(self._matrix, self._rows[samples], out)
        return out

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weighted_rows(self._matrix, self._rows[samples], weights)[self._rows]

    def subset(self, samples: np.ndarray) -> GramRows:
        return StoredRows(self._matrix, self._rows[samples])


def weighted_rows(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return weights @ matrix[rows] in float64, without copying the rows."""
    out = np.zeros(matrix.shape[1])
    _add_rows(read_only(matrix), rows, weights, out)
    return out


@jit
def _gather(matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        filled = len(rows) if i < len(rows) else 0
        source, target = matrix[rows[i] if filled else 0], out[i]
        for j in range(filled):
            target[j] = source[np.uint64(rows[j])]
        for j in range(filled, len(out)):
            target[j] = 0


@jit
def _add_rows(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    # Four rows at a time keep more of the memory's bandwidth busy than one does.
    whole = len(rows) - len(rows) % 4
    for k in range(0, whole, 4):
        a, b = matrix[rows[k]], matrix[rows[k + 1]]
        c, d = matrix[rows[k + 2]], matrix[rows[k + 3]]
        u, v, w, x = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(out)):
            out[j] += (u * a[j] + v * b[j]) + (w * c[j] + x * d[j])
    for k in range(whole, len(rows)):
        a, u = matrix[rows[k]], weights[k]
        for j in range(len(out)):
            out[j] += u * a[j]
