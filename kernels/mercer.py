"""Whether a kernel is positive semi-definite on some samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.errors import SeqsvmError
from seqsvm.core.parallel import interruptible
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.precomputed import as_matrix, check_gram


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
    """Report the negative spectrum of a Gram matrix, or of a kernel or function on samples `X`."""
    if isinstance(kernel, str) or callable(kernel) == (X is None):
        raise SeqsvmError(
            "Give a kernel object and samples, as in mercer_check(Sigmoid(), X), or a matrix alone."
        )
    if callable(kernel):
        X = list(X) if isinstance(X, Iterator) else X
        kernel = kernel(X) if isinstance(kernel, Kernel) else kernel(X, X)
    gram = as_matrix(kernel)
    check_gram(gram)
    eigenvalues = interruptible(np.linalg.eigvalsh, gram.astype(float, copy=False))
    return MercerReport(eigenvalues, eigenvalues[eigenvalues < -rounding(eigenvalues, gram.dtype)])


def rounding(eigenvalues: np.ndarray, dtype: DTypeLike) -> float:
    """Return the size up to which an eigenvalue may be the rounding of a matrix in `dtype`."""
    return (1e-6 if dtype == np.float32 else 1e-10) * abs(eigenvalues).max()
