"""The linear Gram matrix of a set of features that only shrinks.

All is float64. Elimination amplifies any swap of two features, and float32 would let the CPU's
vector width, or the order of the samples, cause one.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from seqsvm.core import parallel
from seqsvm.core.config import thread_count
from seqsvm.core.jit import jit
from seqsvm.core.simd import (
    aligned_empty,
    doubled,
    lanes,
    load,
    load_as,
    multiply_add,
    splat,
    store,
    sum_lanes,
)
from seqsvm.kernels.weighted_sums import read_only

_SHRINKAGE = 16  # subtraction may cost this factor in precision before the matrix is made afresh
_BLOCK = 64  # features that are worked on together, while they are in cache
_PADDING = 16  # samples: two whole vectors on any CPU
_LINE = 8  # samples in a cache line
_THREAD_WORK = 2**27  # multiplications that are worth a thread's while


@dataclass(frozen=True)
class Products:
    """The inner products of all samples over the remaining features. Folds can share one.

    Attributes
    ----------
    table
        Every feature as a row, padded with zeros to whole vectors.
    features
        The rows that remain, in ascending order.
    matrix
        The inner products.
    fresh_trace
        The trace of the matrix from which `matrix` was reached by subtraction.
    """

    table: np.ndarray
    features: np.ndarray
    matrix: np.ndarray
    fresh_trace: float

    @classmethod
    def of(cls, values: np.ndarray, features: np.ndarray | None = None) -> Self:
        """Start from the columns `features` of `values`, or from all."""
        n_samples, n_features = values.shape
        # An odd number of lines per row spreads a column over all the cache's sets.
        width = n_samples + -n_samples % _PADDING + _LINE * (n_samples > 5 * _PADDING)
        table = aligned_empty(n_features * width, np.float64).reshape(n_features, width)
        _transpose(read_only(np.ascontiguousarray(values, float)), table)
        features = np.arange(n_features) if features is None else features
        matrix = _inner_products(table, features, n_samples)
        return cls(table, features, matrix, matrix.trace())

    def keep(self, mask: np.ndarray) -> "Products":
        """Return the products over `features[mask]`, by subtraction where that is less work."""
        kept, dropped = _split(self.features, mask)
        if not len(dropped):
            return self
        if len(dropped) < len(kept):
            matrix = _inner_products(self.table, dropped, len(self.matrix))
            np.subtract(self.matrix, matrix, out=matrix)
            if _SHRINKAGE * matrix.trace() > self.fresh_trace:
                return Products(self.table, kept, matrix, self.fresh_trace)
        matrix = _inner_products(self.table, kept, len(self.matrix))
        return Products(self.table, kept, matrix, matrix.trace())

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """Return w = sum_i a_i x_i on the remaining features, for each row a of `coefficients`."""
        padded = np.zeros((len(coefficients), self.table.shape[1]))
        padded[:, : len(self.matrix)] = coefficients
        weights = np.empty((len(coefficients), len(self.features)))
        _project(self.table, self.features, padded, weights)
        return weights


def squared_norms(weights: np.ndarray) -> np.ndarray:
    """Return each feature's squared weights, summed over the machines."""
    return weights[0] ** 2 if len(weights) == 1 else np.einsum("mf,mf->f", weights, weights)


def _inner_products(table: np.ndarray, features: np.ndarray, n_samples: int) -> np.ndarray:
    sums = np.zeros((table.shape[1],) * 2)
    worthwhile = len(features) * n_samples**2 // _THREAD_WORK
    if worthwhile > 1:
        n_parts = min(thread_count(), worthwhile)
        add = partial(_add_products, table, features, n_samples, sums, n_parts)
        parallel.run(add, range(n_parts))
    else:
        _add_products(table, features, n_samples, sums, 1, 0)
    matrix = np.empty((n_samples, n_samples))
    _mirror(sums, matrix)
    return matrix


@jit
def _add_products(
    table: np.ndarray, features: np.ndarray, n: int, sums: np.ndarray, n_parts: int, part: int
) -> None:
    """Fill one `part` of the lower triangle of `sums`, four rows by two vectors at a time.

    Unlike BLAS, this needs no copy of the features, and rounds alike for any number of threads.
    """
    cells, width, zero = table.ravel(), table.shape[1], doubled(table)
    for start in range(0, len(features), _BLOCK):
        block = features[start : start + _BLOCK]
        for i in range(4 * part, n, 4 * n_parts):
            for j in range(0, i + 4, lanes(zero)):
                a = b = c = d = zero
                for feature in block:
                    y = load_as(zero, table, feature * width + j)
                    at = feature * width + i
                    a = multiply_add(y, cells[np.uint64(at)], a)  # unsigned spares a test of sign
                    b = multiply_add(y, cells[np.uint64(at + 1)], b)
                    c = multiply_add(y, cells[np.uint64(at + 2)], c)
                    d = multiply_add(y, cells[np.uint64(at + 3)], d)
                for row, total in enumerate((a, b, c, d)):
                    at = (i + row) * width + j
                    store(sums, at, load_as(zero, sums, at) + total)


@jit
def _split(features: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `features[mask]` and the others, with no branch to mispredict."""
    kept, dropped, n_kept = np.empty_like(features), np.empty_like(features), 0
    for i in range(len(features)):
        kept[np.uint64(n_kept)] = dropped[np.uint64(i - n_kept)] = features[i]
        n_kept += mask[i]
    return kept[:n_kept], dropped[: len(features) - n_kept]


@jit
def _mirror(lower: np.ndarray, matrix: np.ndarray) -> None:
    for start in range(0, len(matrix), _BLOCK):
        for i in range(start, len(matrix)):
            for j in range(np.uint64(start), np.uint64(min(start + _BLOCK, i + 1))):
                matrix[i, j] = matrix[j, i] = lower[i, j]


@jit
def _transpose(values: np.ndarray, table: np.ndarray) -> None:
    for start in range(0, len(table), _BLOCK):
        for i in range(table.shape[1]):
            for j in range(np.uint64(start), np.uint64(min(start + _BLOCK, len(table)))):
                table[j, i] = values[i, j] if i < len(values) else 0.0


@jit
def _project(
    table: np.ndarray, features: np.ndarray, coefficients: np.ndarray, weights: np.ndarray
) -> None:
    """Take four features at a time, far apart, so that memory serves four streams at once."""
    width, last = table.shape[1], len(features) - 1
    quarter = (len(features) + 3) // 4
    for p in range(quarter):
        q, r, s = min(p + quarter, last), min(p + 2 * quarter, last), min(p + 3 * quarter, last)
        for machine in range(len(coefficients)):
            a = b = c = d = splat(table, 0)
            for i in range(0, width, lanes(table)):
                part = load(coefficients, machine * width + i)
                a = multiply_add(load(table, features[p] * width + i), part, a)
                b = multiply_add(load(table, features[q] * width + i), part, b)
                c = multiply_add(load(table, features[r] * width + i), part, c)
                d = multiply_add(load(table, features[s] * width + i), part, d)
            weights[machine, p], weights[machine, q] = sum_lanes(a), sum_lanes(b)
            weights[machine, r], weights[machine, s] = sum_lanes(c), sum_lanes(d)
