"""Sums, products and multiples of kernels."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone

from seqsvm.core.checks import check_number
from seqsvm.kernels.base import Kernel, Samples, Scorer, SharedGram
from seqsvm.kernels.tiles import mirror

_FEW_VALUES = 2**23  # in a matrix of which a second copy does no harm
_BANDS = 8


class Combination(Kernel):
    """A kernel whose values follow, pair by pair, from those of other kernels."""

    _part_names: tuple[str, ...] = ("left", "right")

    @abstractmethod
    def combine(self, *values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return this kernel's values from those of its `parts`."""

    @property
    def parts(self) -> list[Kernel]:
        """The kernels that are combined, which are fitted when this one is."""
        return [getattr(self, name) for name in self._part_names]

    def with_parts(self, parts: Sequence[Kernel]) -> Self:
        """Return the same combination of other `parts`."""
        return copy(self)._set_parts(parts)

    @property
    def semidefinite(self) -> bool:
        return all(part.semidefinite for part in self.parts)

    @property
    def explicit(self) -> bool:
        return not isinstance(self, Product) and all(part.explicit for part in self.parts)

    def prepare(self, X: Any) -> Samples:
        for part in self.parts:
            X = part.prepare(X)
        return X

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.prepare(X)
        for part in self._own_parts():
            part.fit(X)
        return self

    def fit_gram(self, X: Samples, dtype: DTypeLike = np.float64) -> np.ndarray:
        first, *others = self._own_parts()
        matrix = first.fit_gram(X, dtype)
        if matrix.size <= _FEW_VALUES:
            return self.combine(matrix, *(part.fit_gram(X, dtype) for part in others), out=matrix)
        return self._combine_by_bands(matrix, [part.fit(X) for part in others], X, None)

    def gram(
        self, X: Samples, Y: Samples | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        first, *others = self.parts
        matrix = first.gram(X, Y, dtype)
        if matrix.size <= _FEW_VALUES:
            return self.combine(matrix, *(part.gram(X, Y, dtype) for part in others), out=matrix)
        return self._combine_by_bands(matrix, others, X, Y)

    def diagonal(self, X: Samples) -> np.ndarray:
        return self.combine(*(part.diagonal(X) for part in self.parts))

    def share(self, X: Samples, dtype: DTypeLike = np.float64) -> SharedGram:
        return CombinedGram(self, [part.share(X, dtype) for part in self.parts])

    def fitted_between(self, X: Samples, Y: Samples) -> Self:
        return self.with_parts([part.fitted_between(X, Y) for part in self.parts])

    def __sklearn_is_fitted__(self) -> bool:
        return all(part.__sklearn_is_fitted__() for part in self.parts)

    def _combine_by_bands(
        self, matrix: np.ndarray, others: list[Kernel], X: Samples, Y: Samples | None
    ) -> np.ndarray:
        """Combine the `others` into the first part's `matrix`, without holding their own."""
        n, height = len(matrix), -(-len(matrix) // _BANDS)
        for part in others:
            part.diagonal(X)  # X keeps what this derives for each sample, and the bands share it
        for top in range(0, n, height):
            rows, stop = X[top : top + height], top + height
            blocks = [(matrix[top:stop], Y)]
            if Y is None:
                blocks = [(matrix[top:stop, top:stop], None), (matrix[top:stop, stop:], X[stop:])]
            for out, columns in blocks:
                if out.size:
                    self.combine(out, *(k.gram(rows, columns, out.dtype) for k in others), out=out)
        if Y is None:
            mirror(matrix)
        return matrix

    def _own_parts(self) -> list[Kernel]:
        """Swap the parts for copies, so that fitting `a + b` leaves the caller's `a` unfitted."""
        return self._set_parts(clone(self.parts)).parts

    def _set_parts(self, parts: Sequence[Kernel]) -> Self:
        for name, part in zip(self._part_names, parts, strict=True):
            setattr(self, name, part)
        return self


class Sum(Combination):
    """The kernel `left + right`."""

    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right

    def combine(self, *values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.add(values[0], values[1], out=out)

    def scorer(self, support: Samples, coefficients: np.ndarray) -> Scorer:
        left, right = (part.scorer(support, coefficients) for part in self.parts)
        return lambda X: left(X) + right(X)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{self.left!r} + {self.right!r}"


class Product(Combination):
    """The kernel `left * right`."""

    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right

    def combine(self, *values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.multiply(values[0], values[1], out=out)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{_as_factor(self.left)} * {_as_factor(self.right)}"


class Scaled(Combination):
    """The kernel `weight * kernel`."""

    _part_names = ("kernel",)

    def __init__(self, kernel: Kernel, weight: float) -> None:
        self.kernel = kernel
        self.weight = weight

    def combine(self, *values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        check_number("A kernel's weight", self.weight, "[0, inf)")
        return np.multiply(values[0], float(self.weight), out=out)

    def scorer(self, support: Samples, coefficients: np.ndarray) -> Scorer:
        return self.kernel.scorer(support, self.weight * coefficients)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{self.weight:g} * {_as_factor(self.kernel)}"


def _as_factor(kernel: Kernel) -> str:
    return f"({kernel!r})" if isinstance(kernel, Sum) else repr(kernel)


class CombinedGram(SharedGram):
    """The shared matrix of a combination, from the shared matrices of its parts."""

    def __init__(self, kernel: Combination, parts: Sequence[SharedGram]) -> None:
        self._kernel = kernel
        self._parts = parts
        self.fixed = all(part.fixed for part in parts)
        self._fixed_fold: tuple[Kernel, np.ndarray] | None = None

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        if self._fixed_fold:
            return self._fixed_fold
        kernels, matrices = zip(*(part.fold(train) for part in self._parts), strict=True)
        result = self._kernel.with_parts(kernels), self._kernel.combine(*matrices)
        if self.fixed:
            self._fixed_fold = result
        return result
