"""What the kernels on features share: the RBF kernel, and learning its gamma in each fold."""

from abc import abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone

from seqsvm.kernels.base import Kernel, Samples, Scorer, SharedGram
from seqsvm.kernels.sequence_kernel import SequenceKernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.vectors.standard import RBF


class FeatureKernel(SequenceKernel):
    """The kernel exp(-gamma |f(x) - f(y)|^2). A subclass gives the features f.

    K(x, x) is 1, so `normalize` changes nothing.

    Attributes
    ----------
    rbf_ : RBF
        The kernel on the features, fitted on those of the training sequences.
    """

    gamma: float | str

    @abstractmethod
    def _features(self, X: Sequences) -> Samples:
        """Return a C-contiguous or CSR matrix of float64, with a row for each sequence."""

    def _fit_features(self, X: Sequences) -> Self:
        """Settle what the features are, which is all that `fit` does but for learning gamma."""
        return super().fit(X)

    @property
    def gamma_(self) -> float:
        """The value of gamma in use."""
        return self.rbf_.gamma_

    def features(self, X: Any) -> Samples:
        """Return the vectors that this kernel compares, with a row for each sequence."""
        X = self.prepare(X)
        fitted = self if self.__sklearn_is_fitted__() else clone(self)._fit_features(X)
        return fitted._features(X)

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.prepare(X)
        return self._fit_features(X)._fit_gamma(X)

    def gram(
        self, X: Sequences, Y: Sequences | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        return self.rbf_.gram(self.features(X), None if Y is None else self.features(Y), dtype)

    def diagonal(self, X: Sequences) -> np.ndarray:
        return np.ones(len(X))

    def _share(self, X: Sequences, dtype: DTypeLike = np.float64) -> SharedGram:
        kernel = clone(self)._fit_features(X)
        return _FeatureGram(kernel, RBF(gamma=self.gamma).share(kernel.features(X), dtype))

    def scorer(self, support: Sequences, coefficients: np.ndarray) -> Scorer:
        score = self.rbf_.scorer(self.features(support), coefficients)
        return lambda X: score(self.features(X))

    def _fit_gamma(self, X: Sequences) -> Self:
        self.rbf_ = RBF(gamma=self.gamma).fit(self.features(X))
        return self


class _FeatureGram(SharedGram):
    """The shared matrix of the RBF kernel, whose folds learn their own gamma."""

    def __init__(self, kernel: FeatureKernel, rbf: SharedGram) -> None:
        self._kernel = kernel
        self._rbf = rbf
        self.fixed = rbf.fixed

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        kernel: Any = copy(self._kernel)
        kernel.rbf_, matrix = self._rbf.fold(train)
        return kernel, matrix
