"""What the kernels on vectors share: choosing a method and a precision, matrices and scorers."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils.extmath import row_norms

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import run
from seqsvm.kernels.base import Kernel, Scorer, SharedGram
from seqsvm.kernels.vectors.dense import DenseTiles
from seqsvm.kernels.vectors.samples import as_vectors, mean_vector
from seqsvm.kernels.vectors.sparse import SparseTiles, sparse_pair_work
from seqsvm.kernels.vectors.tiles import (
    CURVE_WORK,
    PLAIN,
    TASK_WORK,
    Curve,
    Vectors,
    VectorTiles,
    apply_curve,
)
from seqsvm.kernels.weighted_sums import Terms

_SMALL_MODEL = 2**15  # multiplications per sample, below which float32 would save little
_FLOAT32_WEIGHTS = 800  # the norm of coefficients that turns float32's rounding into 1e-4


class VectorKernel(Kernel):
    """A function of the dot product of two vectors, or of their squared distance.

    Attributes
    ----------
    n_features_in_ : int
        The length of the training vectors.
    """

    radial = False

    def prepare(self, X: Any) -> Vectors:
        return as_vectors(X)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self.fit_prepared(self.prepare(X))

    def fit_prepared(self, X: Vectors) -> Self:
        """Do as `fit` does, without reading the vectors again to check them."""
        self.n_features_in_ = X.shape[1]
        return self

    def fit_gram(self, X: Vectors, dtype: DTypeLike = np.float64) -> np.ndarray:
        return self.fit_prepared(X).gram(X, dtype=dtype)

    def fitted_between(self, X: Vectors, Y: Vectors) -> Self:
        return copy(self).fit_prepared(Y)

    def gram(
        self, X: Vectors, Y: Vectors | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        self._check_width(X)
        tiles = self.tiles(X if Y is None else Y, dtype)
        X, Y = tiles.rows(X), None if Y is None else tiles.rows(Y)  # a temporary is freed here
        return tiles.matrix(X, Y, dtype)

    def diagonal(self, X: Vectors) -> np.ndarray:
        own = np.zeros(X.shape[0]) if self.radial else row_norms(X, squared=True)
        return apply_curve(self.curve(), own)

    def scorer(self, support: Vectors, coefficients: np.ndarray) -> Scorer:
        if not support.shape[0]:
            return lambda X: np.zeros((X.shape[0], len(coefficients)))
        # The model alone chooses the precision, so that no batch changes a sample's score.
        work = support.shape[0] * pair_work(support)
        weight = row_norms(coefficients).max() * np.abs(self.diagonal(support)).max()
        single = work > _SMALL_MODEL and weight < _FLOAT32_WEIGHTS
        tiles = self.tiles(support, np.float32 if single else np.float64)
        score_batch = tiles.scorer(support, Terms.of(coefficients))
        step = 128 * min(max(1, int(TASK_WORK / work / 32)), 32)

        def score(X: Vectors) -> np.ndarray:
            self._check_width(X)
            if X.shape[0] <= step:
                return score_batch(X) if X.shape[0] else np.empty((0, len(coefficients)))
            starts = range(0, X.shape[0], step)
            return np.vstack(run(lambda start: score_batch(X[start : start + step]), starts))

        return score

    def share(self, X: Vectors, dtype: DTypeLike = np.float64) -> SharedGram:
        return super().share(X, copy(self).fit_prepared(X).tiles(X, dtype).dtype)

    def tiles(self, Y: Vectors, dtype: DTypeLike) -> VectorTiles:
        """Return how to compute values against `Y`, in float32 if `dtype` and accuracy allow."""
        self._check_width(Y)
        work = pair_work(Y)
        dense = work == Y.shape[1] + CURVE_WORK
        # Distances ignore the origin, and far from it they would drown in rounding.
        origin = mean_vector(Y) if self.radial and dense else np.zeros(Y.shape[1])
        single = np.dtype(dtype) == np.float32 and self._suits_float32(Y, origin)
        shared = self.curve(), self.radial, np.dtype(np.float32 if single else np.float64), work
        return DenseTiles(*shared, origin) if dense else SparseTiles(*shared)

    def curve(self) -> Curve:
        """Return what the fitted kernel does to a dot product, or squared distance if `radial`."""
        return PLAIN

    def _suits_float32(self, Y: Vectors, origin: np.ndarray) -> bool:
        return False

    def _check_width(self, X: Vectors) -> None:
        if X.shape[1] != self.n_features_in_:
            raise SeqsvmError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )


def pair_work(X: Vectors) -> float:
    """Return the multiplications that one kernel value on `X` costs, by the faster method."""
    dense = X.shape[1] + CURVE_WORK
    return min(dense, sparse_pair_work(X)) if sparse.issparse(X) and X.shape[0] else dense
