"""Kernels on dense or sparse vectors, with scikit-learn's definitions."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.extmath import row_norms

from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.kernels.base import Kernel, Scorer, SharedGram
from seqsvm.kernels.vectors.base import VectorKernel
from seqsvm.kernels.vectors.samples import (
    dot_products,
    mean_vector,
    row_moments,
    weigh_features,
)
from seqsvm.kernels.vectors.tiles import (
    DECAY,
    PLAIN,
    POWER,
    TANH,
    Curve,
    Vectors,
    apply_curve,
)

_FLOAT32_REACH = 50  # the largest gamma |x|^2 at which a curve keeps that rounding small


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

    def fit_prepared(self, X: Vectors) -> Self:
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
        self._kernel = copy(kernel).fit_prepared(X)
        self._means, self._variances = row_moments(X)
        tiles = replace(self._kernel.tiles(X, dtype), curve=PLAIN)
        self._pairs = tiles.matrix(tiles.rows(X))

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        kernel = copy(self._kernel)
        moments = self._means[train], self._variances[train]
        kernel.gamma_ = _scaled_gamma(*moments, kernel.n_features_in_)
        return kernel, apply_curve(kernel.curve(), self._pairs)


def _scaled_gamma(means: np.ndarray, variances: np.ndarray, n_features: int) -> float:
    n = len(means)
    with np.errstate(over="ignore", invalid="ignore"):
        variance = (variances.sum() + np.square(means - means.sum() / n).sum()) / n
    if not np.isfinite(variance):
        raise SeqsvmError("The squares of the features overflow. Scale them.")
    return float(1 / (n_features * variance)) if variance > 0 else 1.0
