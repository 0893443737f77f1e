"""Whether a kernel is positive semi-definite, and three ways to make it so."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg
from sklearn.base import clone

from seqsvm.core.config import memory_budget
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.kernels.base import Kernel, Samples, Scorer, SharedGram

METHODS = ("clip", "shift", "empirical")

_MATRICES_TO_REPAIR = 4  # the Gram matrix, its eigenvectors and LAPACK's workspace


@dataclass(frozen=True, eq=False)
class MercerReport:
    """The spectrum of a Gram matrix.

    Attributes
    ----------
    eigenvalues : ndarray
        All of them, in ascending order.
    negative : ndarray
        Those that are below zero by more than rounding explains.
    """

    eigenvalues: np.ndarray
    negative: np.ndarray

    @property
    def semidefinite(self) -> bool:
        """Whether Mercer's condition holds on these samples."""
        return not len(self.negative)

    @property
    def negative_share(self) -> float:
        """The negative eigenvalues' share of the sum of all magnitudes."""
        return 0.0 if self.semidefinite else -self.negative.sum() / abs(self.eigenvalues).sum()

    def __repr__(self) -> str:
        span = f"from {self.eigenvalues[0]:.3g} to {self.eigenvalues[-1]:.3g}"
        if self.semidefinite:
            return f"Positive semi-definite: the eigenvalues run {span}."
        return (
            f"Indefinite: {len(self.negative):,} of {len(self.eigenvalues):,} eigenvalues are "
            f"negative and hold {self.negative_share:.2%} of the spectrum, which runs {span}."
        )


def mercer_check(kernel: Any, X: Any = None) -> MercerReport:
    """Report the negative spectrum of `kernel` on the samples `X`, or of a Gram matrix."""
    if callable(kernel):
        if X is None:
            raise SeqsvmError("Give the samples to check the kernel on: mercer_check(kernel, X).")
        kernel = kernel(X) if isinstance(kernel, Kernel) else kernel(X, X)
    gram = np.asarray(kernel)
    if gram.ndim != 2 or gram.shape[0] != gram.shape[1] or not gram.size:
        raise SeqsvmError(f"A Gram matrix must be square, but the shape is {gram.shape}.")
    if not np.isfinite(gram).all():
        raise SeqsvmError("The Gram matrix holds NaN or infinity.")
    if abs(gram - gram.T).max() > 1e-5 * abs(gram).max():
        raise SeqsvmError("The Gram matrix is not symmetric, so it is no kernel's.")
    eigenvalues = linalg.eigvalsh(gram.astype(float), overwrite_a=True)
    return MercerReport(eigenvalues, eigenvalues[eigenvalues < -_rounding(eigenvalues, gram.dtype)])


def _rounding(eigenvalues: np.ndarray, dtype: DTypeLike = np.float64) -> float:
    return (1e-6 if dtype == np.float32 else 1e-10) * abs(eigenvalues).max()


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
    kernel : Kernel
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

    def __init__(self, kernel: Kernel, method: str = "clip") -> None:
        self.kernel = kernel
        self.method = method

    def prepare(self, X: Any) -> Samples:
        if not isinstance(self.kernel, Kernel):
            raise SeqsvmError(f"Repaired needs one of seqsvm's kernels, not {self.kernel!r}.")
        return self.kernel.prepare(X)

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
        self._check(X)
        return _RepairedGram(self, X, dtype)

    def _check(self, X: Samples) -> None:
        if self.method not in METHODS:
            raise unknown_name("repair", self.method, METHODS)
        needed = _MATRICES_TO_REPAIR * 8 * X.shape[0] ** 2
        if needed > memory_budget():
            raise SeqsvmError(
                f"Repairing a kernel on {X.shape[0]:,} samples needs {needed / 1e6:,.0f} MB, which "
                "is over the memory budget. Raise it, or use the kernel without a repair."
            )

    def _fit_unrepaired(self, X: Samples) -> np.ndarray:
        self._check(X)
        kernel = clone(self.kernel)
        gram = kernel.fit_gram(X)
        self._learn(kernel, X, gram, np.arange(len(gram)))
        return gram

    def _learn(self, kernel: Kernel, X: Samples, gram: np.ndarray, train: np.ndarray) -> Self:
        """Learn the repair from the rows `train` of the fitted `kernel`'s matrix of `X`."""
        self.kernel_, self.shift_, self.projection_ = kernel, 0.0, None
        self.samples_ = None if self.method == "shift" else X[train]
        if self.method == "shift":
            lowest = linalg.eigvalsh(gram[np.ix_(train, train)], subset_by_index=(0, 0))[0]
            self.shift_ = max(0.0, -float(lowest))
        elif self.method == "clip":
            values, vectors = linalg.eigh(gram[np.ix_(train, train)], driver="evd")
            kept = values > _rounding(values)
            self.projection_ = vectors[:, kept] / np.sqrt(values[kept])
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

    def __init__(self, kernel: Repaired, X: Samples, dtype: DTypeLike) -> None:
        self._kernel = kernel
        self._samples = X
        self._dtype = dtype
        self._unrepaired = kernel.kernel.share(X)

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        inner, gram = self._unrepaired.fold(train)
        kernel = clone(self._kernel)._learn(inner, self._samples, gram, train)
        return kernel, kernel._repair(gram, train, self._dtype)
