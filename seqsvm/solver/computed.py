"""Gram matrices whose rows are computed only as the solver asks for them."""

import math
from copy import copy

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget, thread_count
from seqsvm.kernels.base import Kernel, Samples, SharedGram
from seqsvm.kernels.vectors.base import VectorKernel, pair_work
from seqsvm.kernels.vectors.tiles import VectorTiles
from seqsvm.solver.kept import KeptRows
from seqsvm.solver.recent import RecentRows
from seqsvm.solver.rows import GramRows, StoredRows

_FEW = 512  # samples whose whole matrix costs less than choosing among its rows
_FEW_PER_MACHINE = 250  # the same, for each machine that a sample is part of
_FEW_EXPLICIT = 8000  # the same where the alternative is a pass over all features per round
_WIDE = 4  # samples per feature, up to which rows are better kept than folded


def fit_rows_of(kernel: Kernel, X: Samples, dtype: DTypeLike) -> GramRows:
    """Fit `kernel`, and return its training matrix in the fastest form that memory allows."""
    if isinstance(kernel, VectorKernel):
        return _rows_of(kernel.fit_prepared(X), X, dtype)
    if not worth_storing(kernel, X, dtype):
        return _rows_of(kernel.fit(X), X, dtype)
    return StoredRows(kernel.fit_gram(X, dtype))


def fits_in_memory(n: int, dtype: DTypeLike, copies: int = 1) -> bool:
    """Return whether the budget holds so many `copies` of a Gram matrix of `n` samples."""
    return copies * n * n * np.dtype(dtype).itemsize <= memory_budget()


def threads_for_folds(shared: SharedGram, n: int, dtype: DTypeLike) -> int | None:
    """Where each fold finishes a matrix of its own, return how many at once memory holds."""
    spare = memory_budget() // (n * n * np.dtype(dtype).itemsize) - 1
    return None if shared.fixed else max(1, min(thread_count(), spare))


def worth_storing(kernel: Kernel, X: Samples, dtype: DTypeLike) -> bool:
    """Return whether one machine is best trained on the whole matrix of `X`."""
    n = X.shape[0]
    if isinstance(kernel, VectorKernel):
        return (n <= _FEW or n <= min(pair_work(X), 4 * _FEW)) and fits_in_memory(n, dtype)
    return fits_in_memory(n, dtype) and (n <= _FEW_EXPLICIT or not kernel.explicit)


def _rows_of(kernel: Kernel, X: Samples, dtype: DTypeLike) -> GramRows:
    tiles = kernel.tiles(X, dtype) if isinstance(kernel, VectorKernel) else None
    dtype = dtype if tiles is None else tiles.dtype
    if worth_storing(kernel, X, dtype):
        return StoredRows(tiles.matrix(tiles.rows(X)) if tiles else kernel.gram(X, dtype=dtype))
    wide = tiles and X.shape[0] <= _WIDE * tiles.pair_work and fits_in_memory(X.shape[0], dtype)
    if kernel.explicit and not wide:
        return FoldedRows(kernel, X, dtype)
    return KeptRows(kernel, X, dtype) if tiles is None else VectorRows(kernel, X, tiles)


class _KernelRows(GramRows):
    """The samples `_members` of `X`, under a kernel so quick that subsets share no rows."""

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        self._kernel, self._X, self._dtype = kernel, X, dtype
        self.size, self._members = X.shape[0], np.arange(X.shape[0])

    def for_machines(self, sizes: list[int]) -> GramRows:
        few = self.size**2 <= _FEW_PER_MACHINE * sum(sizes)
        if few and fits_in_memory(self.size, self._dtype):
            return StoredRows(self._kernel.gram(self._X[self._members], dtype=self._dtype))
        return self

    def trains_at_once(self, sizes: list[int]) -> bool:
        if max(sizes) == self.size:
            return self.concurrent
        return fits_in_memory(max(sizes), np.float64, copies=2 * thread_count())

    def dense(self) -> np.ndarray:
        return self._kernel.gram(self._X[self._members])

    def scores(self, rows: np.ndarray, support: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        score = self._kernel.scorer(self._X[self._members[support]], coefficients)
        return score(self._X[self._members[rows]])


class FoldedRows(_KernelRows):
    """A kernel with explicit features, where a sum of rows is one pass over the samples."""

    concurrent = True

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        super().__init__(kernel, X, dtype)
        self.block_size = 2048
        if isinstance(kernel, VectorKernel):  # a round moves about as many variables as features
            self.block_size = max(256, min(2 * X.shape[1], math.isqrt(16 * self.size)))

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._kernel.gram(self._X[samples])

    def subset(self, samples: np.ndarray) -> GramRows:
        return _rows_of(self._kernel, self._X[samples], self._dtype)

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._kernel.scorer(self._X[samples], weights[None])(self._X)[:, 0]


class VectorRows(_KernelRows):
    """A kernel on vectors, which are laid out once for all subsets."""

    block_size = 192

    def __init__(self, kernel: Kernel, X: Samples, tiles: VectorTiles) -> None:
        super().__init__(kernel, X, tiles.dtype)
        self._tiles, self._vectors = tiles, tiles.rows(X)
        self._recent: RecentRows | None = None

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._tiles.matrix(self._vectors.take(samples))

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        return self._recent.padded_block(samples) if self._recent else super().padded_block(samples)

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self._recent = self._recent or RecentRows(self._tiles, self._vectors)
        return self._recent.product(samples, weights)

    def subset(self, samples: np.ndarray) -> GramRows:
        if len(samples) <= _FEW and fits_in_memory(len(samples), self._dtype):
            return StoredRows(self.block(samples))
        part = copy(self)
        part.size, part._members = len(samples), self._members[samples]
        part._vectors, part._recent = self._vectors.take(samples), None
        return part
