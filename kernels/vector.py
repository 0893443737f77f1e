"""Kernels on dense or sparse vectors, with scikit-learn's definitions."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.core.parallel import run
from seqsvm.kernels.base import Kernel, Scorer, SharedGram
from seqsvm.kernels.tiles import Tiling
from seqsvm.kernels.vector_tiles import (
    DECAY,
    IDENTITY,
    POWER,
    TANH,
    Curve,
    Vectors,
    VectorTiles,
    apply_curve,
    packs_well,
)

TASK_WORK = 2**25  # multiplications that are worth a thread's while

_PLAIN: Curve = (IDENTITY, 0.0, 0.0, 0)
_FINISHING_WORK = 16  # what a curve costs, in features
_SMALL_MODEL = 2**15  # multiplications per sample, below which float32 would save little
_FLOAT32_WEIGHTS = 800  # the norm of coefficients that turns float32's rounding into 1e-4


def as_vectors(X: Any) -> Vectors:
    """Return finite samples x features as a C-contiguous float64 array, or a CSR array."""
    ready = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size
    if ready and np.isfinite(X).all():
        return np.ascontiguousarray(X)
    first = X if sparse.issparse(X) or not np.iterable(X) else next(iter(X), None)
    if getattr(X, "ndim", 1) == 1 and (isinstance(first, str) or hasattr(first, "translate")):
        raise SeqsvmError(
            "This kernel takes rows of numbers, but the samples are sequences. "
            "Choose a sequence kernel, such as kernel=seqsvm.kernels.Spectrum()."
        )
    X = check_array(X, accept_sparse="csr", dtype=np.float64, order="C", input_name="X")
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def pair_work(X: Vectors) -> float:
    """Return about how many packed multiplications one kernel value on `X` costs."""
    if sparse.issparse(X) and not packs_well(X):
        return 100 + 50 * (X.nnz / X.shape[0]) ** 2 / X.shape[1]
    return X.shape[1] + _FINISHING_WORK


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
        rows, weights = tiles.rows(support), np.array(coefficients, float, order="C")
        step = 64 * int(np.clip(4 * TASK_WORK / work / 64, 1 if tiles.packed else 4, 64))

        def score_batch(X: Vectors) -> np.ndarray:
            return tiles.sums(weights, rows, tiles.columns(X)).T[: X.shape[0]]

        def score(X: Vectors) -> np.ndarray:
            self._check_width(X)
            if X.shape[0] <= step:
                return score_batch(X)
            starts = range(0, X.shape[0], step)
            return np.vstack(run(lambda start: score_batch(X[start : start + step]), starts))

        return score

    def tiles(self, Y: Vectors, dtype: DTypeLike) -> VectorTiles:
        """Return how to compute values against `Y`, in float32 if `dtype` and accuracy allow."""
        self._check_width(Y)
        packed = packs_well(Y)
        # Distances ignore the origin, and far from it they would drown in rounding.
        centred = self.radial and (packed or not sparse.issparse(Y))
        origin = _mean(Y) if centred else np.zeros(Y.shape[1])
        single = np.dtype(dtype) == np.float32 and packed and self._suits_float32(Y, origin)
        precision = np.dtype(np.float32 if single else np.float64)
        return VectorTiles(self.curve(), self.radial, origin, precision, packed)

    def curve(self) -> Curve:
        """Return what the fitted kernel does to a dot product, or if `radial` a squared distance."""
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
        weights = safe_sparse_dot(coefficients, support).T

        def score(X: Vectors) -> np.ndarray:
            self._check_width(X)
            return X @ weights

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
            self.gamma_ = _scaled_gamma(*_row_moments(X), X.shape[1])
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
        reach = np.max(norms - 2 * (Y @ origin)) + origin @ origin + 1e-12 * norms.max()
        return 1e-20 < self.gamma_ < 1e20 and self.gamma_ * reach < 50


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
        norms, centre = row_norms(Y, squared=True), _mean(Y)
        moderate = 1e-20 < self.gamma_ < 1e20 and self.gamma_ * norms.max() < 50
        return moderate and centre @ centre < 0.9 * norms.mean()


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
        self._means, self._variances = _row_moments(X)
        self._pairs = _matrix(replace(self._kernel.tiles(X, dtype), curve=_PLAIN), X, None, dtype)
        if kernel.radial:
            np.fill_diagonal(self._pairs, 0)

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        kernel = copy(self._kernel)
        moments = self._means[train], self._variances[train]
        kernel.gamma_ = _scaled_gamma(*moments, kernel.n_features_in_)
        return kernel, apply_curve(kernel.curve(), self._pairs)


def _matrix(tiles: VectorTiles, X: Vectors, Y: Vectors | None, dtype: DTypeLike) -> np.ndarray:
    other = X if Y is None else Y
    n, m, work = X.shape[0], other.shape[0], pair_work(other)
    if n * m * work <= TASK_WORK or max(n, m) <= 256:
        values = tiles.tile(tiles.rows(X), tiles.columns(other))[:n, :m]
        if Y is None and not tiles.packed:
            values = (values + values.T) / 2
        return np.ascontiguousarray(values, dtype)
    return Tiling(
        lambda rows, columns: tiles.tile(tiles.rows(X[rows]), tiles.columns(other[columns])),
        sizes=(np.zeros(n), np.zeros(m)),
        speed=2**29,  # tiles of at least 512 x 512, which repay laying out their sides
        height=512,
        column_step=512,
    ).matrix(dtype, symmetric=Y is None)


def _mean(X: Vectors) -> np.ndarray:
    return np.asarray(X.sum(axis=0)).ravel() / max(1, X.shape[0])


def _row_moments(X: Vectors) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each row."""
    means = np.asarray(X.sum(axis=1)).ravel() / X.shape[1]
    variances = row_norms(X, squared=True) / X.shape[1] - means**2
    if not sparse.issparse(X) and variances.sum() < 1e-4 * (means @ means):
        variances = X.var(axis=1)  # slower, but nothing cancels
    return means, variances


def _scaled_gamma(means: np.ndarray, variances: np.ndarray, n_features: int) -> float:
    variance = variances.mean() + means.var()
    return float(1 / (n_features * variance)) if variance > 0 else 1.0
