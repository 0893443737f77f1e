"""Three ways to make an indefinite kernel semi-definite, each learned on the training set."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.core.parallel import interruptible
from seqsvm.kernels.base import Kernel, Samples, Scorer, SharedGram
from seqsvm.kernels.foreign import CallableKernel
from seqsvm.kernels.mercer import rounding
from seqsvm.kernels.precomputed import as_matrix, check_gram

METHODS = ("clip", "shift", "empirical")

_MATRICES_TO_REPAIR = 6  # the Gram matrix, two copies, the eigenvectors and LAPACK's workspace


class Repaired(Kernel):
    """An indefinite kernel made semi-definite, by a repair that is learned on the training set.

    With k(x) the similarities of x to the training samples, and V L V' their Gram matrix K:

    - "clip" is k(x)' V+ L+^-1 V+' k(y) over the positive eigenvalues. On the training set this is
      the semi-definite matrix nearest to K (Chen et al. 2009).
    - "shift" adds the size of the lowest eigenvalue to the diagonal of a matrix of samples against
      themselves. Similarities of new samples to training samples stay as they are.
    - "empirical" is k(x)' k(y), the empirical kernel map (Schoelkopf et al. 2002).

    Parameters
    ----------
    kernel : Kernel or callable
    method : {"clip", "shift", "empirical"}, default="clip"

    Attributes
    ----------
    kernel_ : Kernel
        The fitted kernel that is repaired.
    shift_ : float
        What is added to the diagonal.
    samples_ : samples or None
        The training samples, all of which "clip" and "empirical" need in order to predict.
    projection_ : ndarray or None
        V+ L+^-1/2, for "clip".
    """

    def __init__(self, kernel: Kernel | Callable[[Any, Any], Any], method: str = "clip") -> None:
        self.kernel = kernel
        self.method = method

    def prepare(self, X: Any) -> Samples:
        return self._unrepaired().prepare(X)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_unrepaired(self.prepare(X))
        return self

    def fit_gram(self, X: Samples, dtype: DTypeLike = np.float64) -> np.ndarray:
        gram = self._fit_unrepaired(X)
        return self._repair(gram, slice(None), dtype)

    def gram(
        self, X: Samples, Y: Samples | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        if self.method == "shift":
            gram = self.kernel_.gram(X, Y, dtype)
            return self._repair(gram, slice(None), dtype) if Y is None else gram
        features = self._features(X)
        others = features if Y is None else self._features(Y)
        return (features @ others.T).astype(dtype, copy=False)

    def diagonal(self, X: Samples) -> np.ndarray:
        if self.method == "shift":
            return self.kernel_.diagonal(X) + self.shift_
        return np.square(self._features(X)).sum(axis=1)

    def scorer(self, support: Samples, coefficients: np.ndarray) -> Scorer:
        if self.method == "shift":
            return self.kernel_.scorer(support, coefficients)
        weights = coefficients @ self._features(support)
        if self.projection_ is not None:
            weights = weights @ self.projection_.T
        return self.kernel_.scorer(self.samples_, weights)

    def share(self, X: Samples, dtype: DTypeLike = np.float64) -> SharedGram:
        _check_repair(self.method, X.shape[0])
        return _RepairedGram(self, X, self._unrepaired().share(X), dtype)

    def fit_similarities(
        self, kernel: Kernel, X: Samples, gram: np.ndarray, train: np.ndarray, dtype: DTypeLike
    ) -> np.ndarray:
        """Learn from the rows `train` of the fitted `kernel`'s matrix of `X`, and repair it all."""
        return self._learn(kernel, X, gram, train)._repair(gram, train, dtype)

    def _unrepaired(self) -> Kernel:
        if isinstance(self.kernel, Kernel):
            return self.kernel
        if not callable(self.kernel) or isinstance(self.kernel, type):
            raise SeqsvmError(
                f"Repaired needs a kernel object or a function, not {self.kernel!r:.60}. "
                "For a precomputed matrix, put GramRepair first in a Pipeline."
            )
        return CallableKernel(self.kernel)

    def _fit_unrepaired(self, X: Samples) -> np.ndarray:
        _check_repair(self.method, X.shape[0])
        kernel = clone(self._unrepaired())
        gram = kernel.fit_gram(X)
        self._learn(kernel, X, gram, np.arange(len(gram)))
        return gram

    def _learn(self, kernel: Kernel, X: Samples, gram: np.ndarray, train: np.ndarray) -> Self:
        """Learn the repair from the rows `train` of the fitted `kernel`'s matrix of `X`."""
        self.kernel_, self.shift_, self.projection_ = kernel, 0.0, None
        self.samples_ = None if self.method == "shift" else X[train]
        if self.method == "shift":
            self.shift_ = _shift(gram[np.ix_(train, train)])
        elif self.method == "clip":
            values, vectors = _positive_part(gram[np.ix_(train, train)])
            self.projection_ = vectors / np.sqrt(values)
        return self

    def _repair(self, gram: np.ndarray, train: np.ndarray | slice, dtype: DTypeLike) -> np.ndarray:
        """Return the repaired copy of a square matrix, whose columns `train` were learned from."""
        if self.method == "shift":
            repaired = gram.astype(dtype)
            repaired[np.diag_indices(len(gram))] += self.shift_
            return repaired
        features = self._project(gram[:, train])
        return (features @ features.T).astype(dtype, copy=False)

    def _features(self, X: Samples) -> np.ndarray:
        return self._project(self.kernel_.gram(X, self.samples_))

    def _project(self, similarities: np.ndarray) -> np.ndarray:
        return similarities if self.projection_ is None else similarities @ self.projection_


class _RepairedGram(SharedGram):
    """Computes the similarities once, and learns the repair again for each fold."""

    def __init__(
        self, kernel: Repaired, X: Samples, similarities: SharedGram, dtype: DTypeLike
    ) -> None:
        self._kernel, self._samples, self._similarities = kernel, X, similarities
        self._dtype = dtype

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        kernel, (inner, gram) = clone(self._kernel), self._similarities.fold(train)
        return kernel, kernel.fit_similarities(inner, self._samples, gram, train, self._dtype)


class GramRepair(TransformerMixin, BaseEstimator):
    """The repairs of `Repaired` for a precomputed matrix, as the first step of a Pipeline.

    `fit_transform` returns the repaired training matrix, and `transform` the repaired similarities
    of new samples to the training samples.

    Parameters
    ----------
    method : {"clip", "shift", "empirical"}, default="clip"

    Attributes
    ----------
    shift_ : float
        What is added to the training matrix's diagonal.
    mapping_ : ndarray or None
        What similarities are multiplied by: V+ V+' for "clip", and K for "empirical".
    """

    def __init__(self, method: str = "clip") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the repair from the training matrix `X`."""
        gram = as_matrix(X)
        check_gram(gram)
        _check_repair(self.method, len(gram))
        self.n_features_in_ = len(gram)
        self.shift_ = _shift(gram) if self.method == "shift" else 0.0
        self.mapping_ = gram.astype(float) if self.method == "empirical" else None
        if self.method == "clip":
            vectors = _positive_part(gram)[1]
            self.mapping_ = vectors @ vectors.T
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the repaired similarities of new samples, a row each, to the training samples."""
        check_is_fitted(self)
        rows = validate_data(self, as_matrix(X), reset=False, dtype=float, copy=True)
        return rows if self.mapping_ is None else rows @ self.mapping_

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the repaired training matrix."""
        repaired = self.fit(X).transform(X)
        repaired[np.diag_indices(len(repaired))] += self.shift_
        return (repaired + repaired.T) / 2

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags


def _check_repair(method: str, n: int) -> None:
    if method not in METHODS:
        raise unknown_name("repair", method, METHODS)
    needed = _MATRICES_TO_REPAIR * 8 * n**2
    if needed > memory_budget():
        raise SeqsvmError(
            f"Repairing a kernel on {n:,} samples needs {needed / 1e6:,.0f} MB, which is over the "
            "memory budget. Raise it, or use the kernel without a repair."
        )


def _shift(gram: np.ndarray) -> float:
    lowest = interruptible(np.linalg.eigvalsh, gram.astype(float, copy=False))[0]
    return max(0.0, -float(lowest))


def _positive_part(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positive eigenvalues and their eigenvectors."""
    values, vectors = interruptible(np.linalg.eigh, gram.astype(float, copy=False))
    kept = values > rounding(values, gram.dtype)
    return values[kept], vectors[:, kept]
