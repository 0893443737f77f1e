"""A kernel function of the user's own."""

from collections.abc import Callable
from numbers import Number
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.kernels.precomputed import check_finite, check_gram
from seqsvm.kernels.vectors.samples import as_vectors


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
