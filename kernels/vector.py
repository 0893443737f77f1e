"""Kernels on dense or sparse vectors, with scikit-learn's definitions."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils.extmath import row_norms

from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.core.parallel import run
from seqsvm.kernels.base import Kernel, Scorer, SharedGram
from seqsvm.kernels.tiles import Tiling
from seqsvm.kernels.vector_dense import DenseTiles
from seqsvm.kernels.vector_samples import as_vectors, dot_products, mean_vector, row_moments
from seqsvm.kernels.vector_sparse import SparseTiles, sparse_pair_work
from seqsvm.kernels.vector_tiles import (
    CURVE_WORK,
    DECAY,
    IDENTITY,
    POWER,
    TANH,
    TASK_WORK,
    Curve,
    Vectors,
    VectorTiles,
    apply_curve,
)
from seqsvm.kernels.weighted_sums import Terms

_PLAIN: Curve = (IDENTITY, 0.0, 0.0, 0)
_SMALL_MODEL = 2**15  # multiplications per sample, below which float32 would save little
_FLOAT32_WEIGHTS = 800  # the norm of coefficients that turns float32's rounding into 1e-4
_FLOAT32_REACH = 50  # the largest gamma |x|^2 at which a curve keeps that rounding small
_ONE_TILE = 256  # vectors on a side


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
        self.n_features_in_ = self.prepare(X).shape[1]
        return self

    def gram(
        self, X: Vectors, Y: Vectors | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        self._check_width(X)
        matrix = _matrix(self.tiles(X if Y is None else Y, dtype), X, Y, dtype)
        if Y is None and self.radial:
            np.fill_diagonal(matrix, 1)
        return matrix

    def diagonal(self, X: Vectors) -> np.ndarray:
        own = np.zeros(X.shape[0]) if self.radial else row_norms(X, squared=True)
        return apply_curve(self.curve(), own)

    def scorer(self, support: Vectors, coefficients: np.ndarray) -> Scorer:
        if not support.shape[0]:
            return lambda X: np.zeros((X.shape[0], len(coefficients)))
        # The model alone chooses the precision, so that no batch changes a sample's score.
        work = support.shape[0] * pair_work(support)
        weight = np.linalg.norm(coefficients, axis=1).max() * np.abs(self.diagonal(support)).max()
        single = work > _SMALL_MODEL and weight < _FLOAT32_WEIGHTS
        tiles = self.tiles(support, np.float32 if single else np.float64)
        score_batch = tiles.scorer(support, Terms.of(coefficients))
        step = 128 * min(max(1, int(TASK_WORK / work / 32)), 32)

        def score(X: Vectors) -> np.ndarray:
            self._check_width(X)
            if X.shape[0] <= step:
                return score_batch(X)
            starts = range(0, X.shape[0], step)
            return np.vstack(run(lambda start: score_batch(X[start : start + step]), starts))

        return score

    def share(self, X: Vectors, dtype: DTypeLike = np.float64) -> SharedGram:
        return super().share(X, copy(self).fit(X).precision(X, dtype))

    def precision(self, X: Vectors, dtype: DTypeLike) -> np.dtype:
        """Return `dtype`, or float64 if float32 cannot tell the values on `X` apart."""
        return np.dtype(dtype) if np.dtype(dtype) == np.float64 else self.tiles(X, dtype).dtype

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
        return _PLAIN

    def _suits_float32(self, Y: Vectors, origin: np.ndarray) -> bool:
        return False

    def _check_width(self, X: Vectors) -> None:
        if X.shape[1] != self.n_features_in_:
            raise SeqsvmError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )


class Linear(VectorKernel):
    """The dot product, x . y."""

    @property
    def explicit(self) -> bool:
        return True

    def scorer(self, support: Vectors, coefficients: np.ndarray) -> Scorer:
        weights = weigh_features(coefficients, support)

        def score(X: Vectors) -> np.ndarray:
            self._check_width(X)
            return dot_products(X, weights)

        return score


class GammaKernel(VectorKernel):
    """A kernel on vectors with a scale `gamma`, which may be learned.

    Attributes
    ----------
    gamma_ : float
        1 / (features x the variance of all training values) for `gamma="scale"`, and
        1 / features for `"auto"`.
    """

    gamma: float | str

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.prepare(X)
        self.n_features_in_ = X.shape[1]
        if not isinstance(self.gamma, str):
            check_number("gamma", self.gamma, "[0, inf)")
            self.gamma_ = float(self.gamma)
        elif self.gamma == "scale":
            self.gamma_ = _scaled_gamma(*row_moments(X), X.shape[1])
        elif self.gamma == "auto":
            self.gamma_ = 1 / X.shape[1]
        else:
            raise unknown_name("gamma", self.gamma, ["scale", "auto"])
        self.curve()  # checks the other parameters
        return self

    def share(self, X: Vectors, dtype: DTypeLike = np.float64) -> SharedGram:
        return SharedPairs(self, X, dtype) if self.gamma == "scale" else super().share(X, dtype)


class RBF(GammaKernel):
    """The Gaussian kernel, exp(-gamma |x - y|^2).

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
    """

    radial = True

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def curve(self) -> Curve:
        return DECAY, self.gamma_, 0.0, 0

    def _suits_float32(self, Y: Vectors, origin: np.ndarray) -> bool:
        # The exponent is a difference of terms as large as gamma |y - origin|^2.
        norms = row_norms(Y, squared=True)
        across = dot_products(Y, origin[None])[:, 0]
        reach = np.max(norms - 2 * across) + np.square(origin).sum() + 1e-12 * norms.max()
        return 1e-20 < self.gamma_ < 1e20 and self.gamma_ * reach < _FLOAT32_REACH


class Polynomial(GammaKernel):
    """The kernel (gamma x . y + coef0)^degree.

    Parameters
    ----------
    degree : int, default=3
    gamma : float, "scale" or "auto", default="scale"
    coef0 : float, default=0.0
    """

    def __init__(self, degree: int = 3, gamma: float | str = "scale", coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    @property
    def semidefinite(self) -> bool:
        return self.coef0 >= 0

    def curve(self) -> Curve:
        check_integer("degree", self.degree, 0)
        check_number("coef0", self.coef0, "(-inf, inf)")
        return POWER, self.gamma_, float(self.coef0), int(self.degree)

    def _suits_float32(self, Y: Vectors, origin: np.ndarray) -> bool:
        # Around a far centre, what tells vectors apart is in the last digits of their products.
        norms, centre = row_norms(Y, squared=True), mean_vector(Y)
        reach = self.gamma_ * norms.max()
        moderate = 1e-20 < self.gamma_ < 1e20 and reach < _FLOAT32_REACH
        small = reach + abs(self.coef0) < 1e10 ** (1 / max(1, self.degree))
        return moderate and small and np.square(centre).sum() < 0.9 * norms.mean()


class Sigmoid(GammaKernel):
    """The kernel tanh(gamma x . y + coef0), which is indefinite.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
    coef0 : float, default=0.0
    """

    def __init__(self, gamma: float | str = "scale", coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    @property
    def semidefinite(self) -> bool:
        return False

    def curve(self) -> Curve:
        check_number("coef0", self.coef0, "(-inf, inf)")
        return TANH, self.gamma_, float(self.coef0), 0


class SharedPairs(SharedGram):
    """Dot products or squared distances, which each fold finishes with its own gamma."""

    def __init__(self, kernel: GammaKernel, X: Vectors, dtype: DTypeLike) -> None:
        self._kernel = copy(kernel).fit(X)
        self._means, self._variances = row_moments(X)
        tiles = replace(self._kernel.tiles(X, dtype), curve=_PLAIN)
        self._pairs = _matrix(tiles, X, None, tiles.dtype)
        if kernel.radial:
            np.fill_diagonal(self._pairs, 0)

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        kernel = copy(self._kernel)
        moments = self._means[train], self._variances[train]
        kernel.gamma_ = _scaled_gamma(*moments, kernel.n_features_in_)
        return kernel, apply_curve(kernel.curve(), self._pairs)


def pair_work(X: Vectors) -> float:
    """Return the multiplications that one kernel value on `X` costs, by the faster method."""
    dense = X.shape[1] + CURVE_WORK
    return min(dense, sparse_pair_work(X)) if sparse.issparse(X) and X.shape[0] else dense


def weigh_features(coefficients: np.ndarray, support: Vectors) -> np.ndarray:
    """Return coefficients @ support, rounded in the same way on any number of threads."""
    if sparse.issparse(support):
        return np.ascontiguousarray(coefficients @ support)
    if len(coefficients) > 2:  # each machine has few of the support vectors
        return sparse.csr_array(coefficients) @ support
    return np.einsum("ms,sf->mf", coefficients, support, order="C")


def _matrix(tiles: VectorTiles, X: Vectors, Y: Vectors | None, dtype: DTypeLike) -> np.ndarray:
    other = X if Y is None else Y
    n, m = X.shape[0], other.shape[0]
    if not n or not m:
        return np.empty((n, m), dtype)
    if n * m * tiles.pair_work <= TASK_WORK or max(n, m) <= _ONE_TILE:
        return np.ascontiguousarray(tiles.tile(X, Y)[:, :m], dtype)

    def compute(rows: slice, columns: slice) -> np.ndarray:
        return tiles.tile(X[rows], None if Y is None and rows == columns else other[columns])

    speed = 2**29  # gives tiles of at least 512 x 512, which repay laying out their sides
    tiling = Tiling(compute, (np.zeros(n), np.zeros(m)), speed, height=512, column_step=512)
    return tiling.matrix(dtype, symmetric=Y is None)


def _scaled_gamma(means: np.ndarray, variances: np.ndarray, n_features: int) -> float:
    variance = (variances.sum() + np.square(means - means.sum() / len(means)).sum()) / len(means)
    return float(1 / (n_features * variance)) if variance > 0 else 1.0
