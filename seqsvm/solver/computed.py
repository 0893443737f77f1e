"""Gram matrices whose rows are computed only as the solver asks for them."""

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget, thread_count
from seqsvm.core.simd import aligned_empty
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.kernels.vector import VectorKernel, pair_work
from seqsvm.kernels.vector_dense import DenseTiles
from seqsvm.kernels.weighted_sums import Terms, read_only
from seqsvm.solver.kept import KeptRows
from seqsvm.solver.rows import GramRows, StoredRows, add_rows

_FEW = 512  # samples whose whole matrix costs less than choosing among its rows
_FEW_PER_MACHINE = 250  # the same, for each machine that a sample is part of
_FEW_EXPLICIT = 8000  # the same where the alternative is a pass over all features per round
_CHEAP_PAIR = 48  # multiplications that take no longer than reading a value from memory
_ROWS_AT_ONCE = 512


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
        self.block_size = 256 if isinstance(kernel, VectorKernel) else 2048

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._kernel.scorer(self._X[samples], weights[None])(self._X)[:, 0]


class VectorRows(_KernelRows):
    """A kernel on vectors. The rows used last are kept, unless they are cheaper to redo.

    A row is the same whenever it is computed, so the number kept changes only the speed.
    """

    def __init__(self, kernel: VectorKernel, X: Samples, dtype: DTypeLike) -> None:
        super().__init__(kernel, X, dtype)
        self._tiles = kernel.tiles(X, dtype)
        self._columns = self._tiles.columns(self._tiles.rows(X))
        width, precision = len(self._columns.norms), self._tiles.dtype
        affordable = memory_budget() * 3 // 4 // (width * precision.itemsize)
        self._cheap = isinstance(self._tiles, DenseTiles) and self._tiles.pair_work <= _CHEAP_PAIR
        capacity = 0 if self._cheap else max(1, min(affordable, self.size))
        self._kept = aligned_empty(capacity * width, precision).reshape(capacity, width)
        self._slots, self._owners = np.full(self.size + 1, -1), np.full(capacity, self.size)
        self._last_use = np.arange(-capacity, 0)
        self._clock = 0

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._tiles.tile(self._X[samples])[:, : len(samples)]

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        return StoredRows(self._tiles.tile(self._X[samples])).padded_block(np.arange(len(samples)))

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self._cheap:
            assert isinstance(self._tiles, DenseTiles)
            rows = self._tiles.rows(self._X[samples])
            return self._tiles.sums(Terms.of(weights[None]), rows, self._columns)[0, : self.size]
        out, step = np.zeros(self.size), min(len(self._kept), _ROWS_AT_ONCE)
        for start in range(0, len(samples), step):
            batch = slice(start, start + step)
            add_rows(read_only(self._kept), self._fetch(samples[batch]), weights[batch], out)
        return out

    def _fetch(self, samples: np.ndarray) -> np.ndarray:
        """Return where the rows of `samples` are kept, computing those that were not."""
        slots = self._slots[samples]
        self._clock += 1
        self._last_use[slots[slots >= 0]] = self._clock
        missing = np.unique(samples[slots < 0])
        if len(missing):
            freed = np.sort(self._last_use.argpartition(len(missing) - 1)[: len(missing)])
            self._slots[self._owners[freed]] = -1  # an empty slot's owner is past the last sample
            self._slots[missing], self._owners[freed] = freed, missing
            self._last_use[freed] = self._clock
            self._tiles.fill(self._tiles.rows(self._X[missing]), self._columns, self._kept, freed)
        return self._slots[samples]
