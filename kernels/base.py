"""What every kernel offers to users and to the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator, clone

from seqsvm.kernels.weighted_sums import Terms

Samples = Any  # what `Kernel.prepare` returns: it has `shape[0]`, and takes an array of indices
Scorer = Callable[[Samples], np.ndarray]

_SCORED_AT_ONCE = 2**23  # kernel values


class Kernel(BaseEstimator, ABC):
    """A similarity between samples.

    Users call the kernel. The engine calls `prepare` once on its input, `fit` on the training
    samples, and then `gram` on any blocks it needs. Whatever `fit` learns goes in attributes that
    end in an underscore, which is also what a model file keeps.
    """

    @property
    def semidefinite(self) -> bool:
        """Whether every Gram matrix of this kernel is positive semi-definite."""
        return True

    @property
    def explicit(self) -> bool:
        """Whether `scorer` folds its sum into one weight per feature."""
        return False

    @abstractmethod
    def prepare(self, X: Any) -> Samples:
        """Check users' input and return it in the form the methods below take. Idempotent."""

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and learn and freeze whatever comes from the training samples."""

    @abstractmethod
    def gram(
        self, X: Samples, Y: Samples | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        """Return a fitted kernel's matrix of new samples `X` against training samples `Y`.

        The result is a new C-contiguous array, exactly symmetric when `Y` is `None`.
        """

    @abstractmethod
    def diagonal(self, X: Samples) -> np.ndarray:
        """Return K(x, x) for each sample, under a fitted kernel."""

    def fit_gram(self, X: Samples, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Fit the kernel and return its training matrix."""
        return self.fit(X).gram(X, dtype=dtype)

    def share(self, X: Samples, dtype: DTypeLike = np.float64) -> "SharedGram":
        """Compute once what all folds of `X` have in common. This kernel is left as it is."""
        return FixedGram(self, X, dtype)

    def scorer(self, support: Samples, coefficients: np.ndarray) -> Scorer:
        """Return the function X -> K(X, support) @ coefficients.T, in bounded memory.

        A kernel with explicit features folds the sum into one weight per feature.
        """
        step = max(1, _SCORED_AT_ONCE // max(1, support.shape[0]))
        terms = Terms.of(coefficients)

        def score(X: Samples) -> np.ndarray:
            n = X.shape[0]
            blocks = [X] if n <= step else (X[start : start + step] for start in range(0, n, step))
            return np.vstack([terms.score(self.gram(block, support)) for block in blocks])

        return score

    def __call__(self, X: Any, Y: Any = None) -> np.ndarray:
        """Return the float64 Gram matrix of `X` against `Y`, or against itself.

        A kernel that was never fitted learns from `Y` (or else `X`), for this call only.
        """
        X, Y = self.prepare(X), None if Y is None else self.prepare(Y)
        if self.__sklearn_is_fitted__():
            return self.gram(X, Y)
        return clone(self).fit_gram(X) if Y is None else self.fitted_between(X, Y).gram(X, Y)

    def fitted_between(self, X: Samples, Y: Samples) -> Self:
        """Return a copy that is fitted for one call on `X` against `Y`."""
        return clone(self).fit(Y)

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()  # reading the signature costs as much as a small matrix

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and name[0] != "_" for name in vars(self))

    def __add__(self, other: "Kernel") -> "Kernel":
        from seqsvm.kernels.combination import Sum

        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: object) -> "Kernel":
        return self if other == 0 else NotImplemented  # where `sum` starts

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from seqsvm.kernels.combination import Product, Scaled

        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(self, float(other)) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__


class SharedGram(ABC):
    """One data set's Gram matrix, for any choice of training samples.

    Whatever depends on a pair alone is computed once. Whatever is learned, such as
    `gamma="scale"`, is learned again for each fold.
    """

    fixed = False  # whether every fold gets the same matrix

    @abstractmethod
    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        """Return the kernel fitted on the rows `train`, and its matrix over all the samples.

        Several threads may call this at once, and none may write to the matrix.
        """


class FixedGram(SharedGram):
    """The shared matrix of a kernel whose values no training set changes."""

    fixed = True

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        self._kernel = clone(kernel)
        self._matrix = self._kernel.fit_gram(X, dtype)

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        return self._kernel, self._matrix
