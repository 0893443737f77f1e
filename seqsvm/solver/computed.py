"""Gram matrices whose rows are computed only as the solver asks for them."""

import math

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget, thread_count
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.kernels.vector_kernel import VectorKernel, pair_work
from seqsvm.solver.kept import KeptRows
from seqsvm.solver.recent import RecentRows
from seqsvm.solver.rows import GramRows, StoredRows

_FEW = 512  # samples whose whole matrix costs less than choosing among its rows
_FEW_PER_MACHINE = 250  # the same, for each machine that a sample is part of
_FEW_EXPLICIT = 8000  # the same where the alternative is a pass over all features per round


def fit_rows_of(kernel: Kernel, X: Samples, dtype: DTypeLike) -> GramRows:
    """Fit `kernel`, and return its training matrix in the fastest form that memory allows."""
    if isinstance(kernel, VectorKernel) or not worth_storing(kernel, X, dtype):
        return _rows_of(kernel.fit(X), X, dtype)
    return StoredRows(kernel.fit_gram(X, dtype))


def fits_in_memory(n: int, dtype: DTypeLike, copies: int = 1) -> bool:
    """Return whether the budget holds so many `copies` of a Gram matrix of `n` samples."""
    return copies * n * n * np.dtype(dtype).itemsize <= memory_budget()


def worth_storing(kernel: Kernel, X: Samples, dtype: DTypeLike) -> bool:
    """Return whether one machine is best trained on the whole matrix of `X`."""
    n = X.shape[0]
    if isinstance(kernel, VectorKernel):
        return (n <= _FEW or n <= min(pair_work(X), 4 * _FEW)) and fits_in_memory(n, dtype)
    return fits_in_memory(n, dtype) and (n <= _FEW_EXPLICIT or not kernel.explicit)


def _rows_of(kernel: Kernel, X: Samples, dtype: DTypeLike) -> GramRows:
    if isinstance(kernel, VectorKernel):
        dtype = kernel.precision(X, dtype)
    if worth_storing(kernel, X, dtype):
        return StoredRows(kernel.gram(X, dtype=dtype))
    if kernel.explicit:
        return FoldedRows(kernel, X, dtype)
    if isinstance(kernel, VectorKernel):
        return VectorRows(kernel, X, dtype)
    return KeptRows(kernel, X, dtype)


class _KernelRows(GramRows):
    """A kernel that is quick enough for each subset of the samples to start afresh."""

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        self._kernel, self._X, self._dtype = kernel, X, dtype
        self.size = X.shape[0]

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._kernel.gram(self._X[samples])

    def subset(self, samples: np.ndarray) -> GramRows:
        return _rows_of(self._kernel, self._X[samples], self._dtype)

    def for_machines(self, sizes: list[int]) -> GramRows:
        few = self.size**2 <= _FEW_PER_MACHINE * sum(sizes)
        if few and fits_in_memory(self.size, self._dtype):
            return StoredRows(self._kernel.gram(self._X, dtype=self._dtype))
        return self

    def trains_at_once(self, sizes: list[int]) -> bool:
        if max(sizes) == self.size:
            return self.concurrent
        return fits_in_memory(max(sizes), np.float64, copies=2 * thread_count())

    def dense(self) -> np.ndarray:
        return self._kernel.gram(self._X)

    def scores(self, rows: np.ndarray, support: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        return self._kernel.scorer(self._X[support], coefficients)(self._X[rows])


class FoldedRows(_KernelRows):
    """A kernel with explicit features, where a sum of rows is one pass over the samples."""

    concurrent = True

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        super().__init__(kernel, X, dtype)
        vectors = isinstance(kernel, VectorKernel)
        self.block_size = max(256, math.isqrt(16 * self.size)) if vectors else 2048

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._kernel.scorer(self._X[samples], weights[None])(self._X)[:, 0]


class VectorRows(_KernelRows):
    """A kernel on vectors, whose rows are kept from the first product on."""

    def __init__(self, kernel: VectorKernel, X: Samples, dtype: DTypeLike) -> None:
        super().__init__(kernel, X, dtype)
        self._tiles = kernel.tiles(X, dtype)
        self._recent: RecentRows | None = None

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._tiles.tile(self._X[samples])[:, : len(samples)]

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        return StoredRows(self._tiles.tile(self._X[samples])).padded_block(np.arange(len(samples)))

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self._recent = self._recent or RecentRows(self._tiles, self._X)
        return self._recent.product(samples, weights)
