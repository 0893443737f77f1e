"""The linear Gram matrix of a set of features that only shrinks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.jit import jit
from seqsvm.core.simd import VECTOR_BYTES, lanes, load, multiply_add, splat, sum_lanes

_SHRINKAGE = 16  # subtraction may cost this factor in precision before the matrix is made afresh
_BLOCK = 64  # features transposed at a time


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
        width = n_samples + -n_samples % (VECTOR_BYTES // np.dtype(dtype).itemsize)
        table = np.zeros((n_features, width), dtype)
        _transpose(np.require(values, float, "CW"), table)
        matrix = _inner_products(table, n_samples)
        return cls(table, np.arange(n_features), matrix, matrix.trace())

    def keep(self, mask: np.ndarray) -> "Products":
        """Return the products over `features[mask]`, by subtraction where that is less work."""
        kept, n_samples = self.features.compress(mask), len(self.matrix)
        if len(kept) == len(mask):
            return self
        if 2 * len(kept) > len(mask):
            dropped = self.table.take(self.features.compress(~mask), axis=0)
            matrix = self.matrix - _inner_products(dropped, n_samples)
            if _SHRINKAGE * matrix.trace() > self.fresh_trace:
                return Products(self.table, kept, matrix, self.fresh_trace)
        matrix = _inner_products(self.table.take(kept, axis=0), n_samples)
        return Products(self.table, kept, matrix, matrix.trace())

    def weights(self, support: np.ndarray, dual_coef: np.ndarray) -> np.ndarray:
        """Return w = sum_i a_i x_i over the remaining features, for each row a of `dual_coef`."""
        coefficients = np.zeros((len(dual_coef), self.table.shape[1]), self.table.dtype)
        coefficients[:, support] = dual_coef
        weights = np.empty((len(dual_coef), len(self.features)))
        _project(self.table, self.features, coefficients, weights)
        return weights


def _inner_products(rows: np.ndarray, n_samples: int) -> np.ndarray:
    return np.array((rows.T @ rows)[:n_samples, :n_samples], float)


@jit
def _transpose(values: np.ndarray, table: np.ndarray) -> None:
    for start in range(0, len(table), _BLOCK):
        for i in range(len(values)):
            for j in range(start, min(start + _BLOCK, len(table))):
                table[j, i] = values[i, j]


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
