"""The linear Gram matrix of a set of features that only shrinks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    Lanes,
    aligned_empty,
    lanes,
    load,
    multiply_add,
    splat,
    store,
    sum_lanes,
)
from seqsvm.kernels.vector_tiles import read_only

_SHRINKAGE = 16  # subtraction may cost this factor in precision before the matrix is made afresh
_BLOCK = 96  # features that are worked on together, while they are in cache
_PADDING = 16  # samples: whole vectors of any float on any CPU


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
        The float64 inner products.
    fresh_trace
        The trace of the matrix from which `matrix` was reached by subtraction.
    """

    table: np.ndarray
    features: np.ndarray
    matrix: np.ndarray
    fresh_trace: float

    @classmethod
    def of(cls, values: np.ndarray, dtype: DTypeLike = np.float64) -> Self:
        """Start from all columns of `values`, which are stored as `dtype`."""
        n_samples, n_features = values.shape
        width = n_samples + -n_samples % _PADDING
        table = aligned_empty(n_features * width, dtype).reshape(n_features, width)
        _transpose(read_only(np.ascontiguousarray(values, float)), table)
        features = np.arange(n_features)
        matrix = _inner_products(table, features, n_samples)
        return cls(table, features, matrix, matrix.trace())

    def keep(self, mask: np.ndarray) -> "Products":
        """Return the products over `features[mask]`, by subtraction where that is less work."""
        kept, n_samples = self.features.compress(mask), len(self.matrix)
        if len(kept) == len(mask):
            return self
        if 2 * len(kept) > len(mask):
            dropped = self.features.compress(~mask)
            matrix = self.matrix - _inner_products(self.table, dropped, n_samples)
            if _SHRINKAGE * matrix.trace() > self.fresh_trace:
                return Products(self.table, kept, matrix, self.fresh_trace)
        matrix = _inner_products(self.table, kept, n_samples)
        return Products(self.table, kept, matrix, matrix.trace())

    def weights(self, support: np.ndarray, dual_coef: np.ndarray) -> np.ndarray:
        """Return w = sum_i a_i x_i over the remaining features, for each row a of `dual_coef`."""
        coefficients = np.zeros((len(dual_coef), self.table.shape[1]), self.table.dtype)
        coefficients[:, support] = dual_coef
        weights = np.empty((len(dual_coef), len(self.features)))
        _project(self.table, self.features, coefficients, weights)
        return weights


def _inner_products(table: np.ndarray, features: np.ndarray, n_samples: int) -> np.ndarray:
    sums = np.zeros((table.shape[1],) * 2, table.dtype)
    _add_products(table, features, n_samples, sums)
    matrix = np.empty((n_samples, n_samples))
    _mirror(sums, matrix)
    return matrix


@inline
def _add_four(totals: Any, cells: np.ndarray, at: int, y: Lanes) -> Any:
    return (
        multiply_add(y, cells[np.uint64(at)], totals[0]),  # unsigned, to spare a test of its sign
        multiply_add(y, cells[np.uint64(at + 1)], totals[1]),
        multiply_add(y, cells[np.uint64(at + 2)], totals[2]),
        multiply_add(y, cells[np.uint64(at + 3)], totals[3]),
    )


@jit
def _add_products(table: np.ndarray, features: np.ndarray, n: int, sums: np.ndarray) -> None:
    """Fill the lower triangle of `sums`, eight rows by one vector at a time.

    Unlike BLAS, this needs no copy of the features, and rounds alike for any number of threads.
    """
    cells, width = table.ravel(), table.shape[1]
    zeros = (splat(table, 0), splat(table, 0), splat(table, 0), splat(table, 0))
    for start in range(0, len(features), _BLOCK):
        block = features[start : start + _BLOCK]
        for j in range(0, n, lanes(table)):
            for i in range(j - j % 8, n, 8):
                upper = lower = zeros
                for feature in block:
                    y = load(table, feature * width + j)
                    upper = _add_four(upper, cells, feature * width + i, y)
                    lower = _add_four(lower, cells, feature * width + i + 4, y)
                for row, total in enumerate(upper + lower):
                    at = (i + row) * width + j
                    store(sums, at, load(sums, at) + total)


@jit
def _mirror(lower: np.ndarray, matrix: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(i + 1):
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
    width = table.shape[1]
    for place in range(len(features)):
        for machine in range(len(coefficients)):
            total = splat(table, 0)
            for i in range(0, width, lanes(table)):
                values = load(table, features[place] * width + i)
                total = multiply_add(values, load(coefficients, machine * width + i), total)
            weights[machine, place] = sum_lanes(total)
