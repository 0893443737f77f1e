"""Kernel values that come from users: a function of their own, or a finished matrix."""

from collections.abc import Callable
from numbers import Number
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils import check_array

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.kernels.vector import as_vectors

_READ_AT_ONCE = 2**17  # values, which the second-level cache holds for a second look
_ASYMMETRY = 1e-4  # of a row's largest value: more than float32 arithmetic explains


class CallableKernel(Kernel):
    """A function `(X, Y)` that returns a Gram matrix.

    It is given rows of numbers as arrays, and samples of any other kind as lists.
    """

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    @property
    def semidefinite(self) -> bool:
        return False  # for all that we know

    def prepare(self, X: Any) -> Samples:
        if getattr(X, "ndim", 1) > 1 or hasattr(X, "__array__"):
            X = X if sparse.issparse(X) else np.asarray(X)
            if X.dtype.kind in "fiubc":
                return as_vectors(X) if X.ndim == 2 and X.dtype.kind in "fc" else X
            if X.ndim > 1:
                return X
        items = list(X)
        if all(isinstance(item, Number) for item in items) or _is_table(items):
            return self.prepare(np.array(items))
        return np.fromiter(items, object, len(items))

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fitted_ = True
        return self

    def gram(
        self, X: Samples, Y: Samples | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        shape = X.shape[0], (X if Y is None else Y).shape[0]
        if 0 in shape:
            return np.empty(shape, dtype)
        rows = _as_given(X)
        values = self.function(rows, rows if Y is None else _as_given(Y))
        matrix = np.array(values.toarray() if sparse.issparse(values) else values, dtype, order="C")
        if matrix.shape != shape:
            raise SeqsvmError(
                f"The kernel function returned shape {matrix.shape} for {shape[0]} and {shape[1]} "
                "samples. It must take two collections and return the matrix of all their pairs."
            )
        if Y is None:
            check_gram(matrix)
        else:
            check_finite(matrix)
        return matrix

    def diagonal(self, X: Samples) -> np.ndarray:
        blocks = (self.gram(X[start : start + 64]) for start in range(0, X.shape[0], 64))
        return np.concatenate([block.diagonal() for block in blocks])


def _is_table(items: list[Any]) -> bool:
    rows = all(isinstance(item, list | tuple | np.ndarray) for item in items)
    return rows and len(set(map(len, items))) == 1 and all(isinstance(x, Number) for x in items[0])


def _as_given(X: Samples) -> Any:
    return X.tolist() if X.dtype == object and X.ndim == 1 else X


def as_matrix(K: Any) -> np.ndarray:
    """Return precomputed values as a 2-D array, without copying or loading one that is mapped."""
    if isinstance(K, np.ndarray) and K.ndim == 2 and K.size and K.dtype in (np.float32, np.float64):
        return K.view(np.ndarray)
    return check_array(K, dtype=np.float64, ensure_all_finite=False, input_name="X")


def check_finite(matrix: np.ndarray, first_row: int = 0) -> None:
    """Refuse kernel values that hold NaN or infinity, and say where."""
    if not np.isfinite(matrix).all():
        i, j = np.argwhere(~np.isfinite(matrix))[0]
        found = "NaN" if np.isnan(matrix[i, j]) else "infinity"
        raise SeqsvmError(
            f"The kernel matrix has {found} at [{first_row + i}, {j}]. All values must be finite."
        )


def check_gram(matrix: np.ndarray) -> None:
    """Refuse a training matrix that is not square, finite and symmetric, in one pass over it.

    For a random v, K v and K' v differ most in a row that differs from its column (Freivalds).
    """
    n = len(matrix)
    if matrix.shape != (n, n):
        raise SeqsvmError(
            f"A precomputed training matrix must be square, but this one is {n} x "
            f"{matrix.shape[1]}. Give the kernel values between all pairs of training samples."
        )
    probe = np.sin(np.arange(1, n + 1) ** 2.0).astype(matrix.dtype)
    probe += np.copysign(0.5, probe)
    difference = np.zeros(n)
    step = max(8, _READ_AT_ONCE // n)
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, n, step):
            rows = slice(start, start + step)
            sums = matrix[rows] @ probe
            if not np.isfinite(sums).all():
                check_finite(matrix[rows], start)
            difference[rows] += sums
            difference -= probe[rows] @ matrix[rows]
    i = np.abs(difference).argmax()
    j = np.abs(matrix[i] - matrix[:, i]).argmax()
    if abs(matrix[i, j] - matrix[j, i]) > _ASYMMETRY * np.abs(matrix[i]).max():
        raise SeqsvmError(
            f"The kernel matrix is not symmetric: [{i}, {j}] is {matrix[i, j]:.6g} but [{j}, {i}] "
            f"is {matrix[j, i]:.6g}. If both are meant, train on (K + K.T) / 2."
        )
