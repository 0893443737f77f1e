"""Gram matrices whose rows are computed only as the solver asks for them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget, thread_count
from seqsvm.core.parallel import run
from seqsvm.core.simd import aligned_empty
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.kernels.vector import TASK_WORK, VectorKernel, pair_work
from seqsvm.kernels.vector_tiles import PANEL_HEIGHT
from seqsvm.solver.kept import KeptRows
from seqsvm.solver.rows import GramRows, StoredRows, weighted_rows

_FEW = 512  # samples whose whole matrix costs less than choosing among its rows
_FEW_EXPLICIT = 8000  # the same where the alternative is a pass over all features per round
_CHEAP_PAIR = 48  # multiplications that take no longer than reading a value from memory


def fit_rows_of(kernel: Kernel, X: Samples, dtype: DTypeLike) -> GramRows:
    """Fit `kernel`, and return its training matrix in the fastest form that memory allows."""
    if worth_storing(kernel, X, dtype):
        return StoredRows(kernel.fit_gram(X, dtype))
    return _computed_rows(kernel.fit(X), X, dtype)


def fits_in_memory(n: int, dtype: DTypeLike, copies: int = 1) -> bool:
    """Return whether the budget holds so many `copies` of a Gram matrix of `n` samples."""
    return copies * n * n * np.dtype(dtype).itemsize <= memory_budget()


def worth_storing(kernel: Kernel, X: Samples, dtype: DTypeLike) -> bool:
    n = X.shape[0]
    if isinstance(kernel, VectorKernel):
        return n <= max(_FEW, min(pair_work(X), 4 * _FEW)) and fits_in_memory(n, dtype)
    return fits_in_memory(n, dtype) and (n <= _FEW_EXPLICIT or not getattr(kernel, "explicit", 0))


def _computed_rows(kernel: Kernel, X: Samples, dtype: DTypeLike) -> GramRows:
    if getattr(kernel, "explicit", 0):
        return FoldedRows(kernel, X, dtype)
    if isinstance(kernel, VectorKernel):
        return VectorRows(kernel, X, dtype)
    return KeptRows(kernel, X, dtype)


class _KernelRows(GramRows):
    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        self._kernel, self._X, self._dtype = kernel, X, dtype
        self.size = X.shape[0]

    def block(self, samples: np.ndarray) -> np.ndarray:
        return self._kernel.gram(self._X[samples])

    def subset(self, samples: np.ndarray) -> GramRows:
        X = self._X[samples]
        if worth_storing(self._kernel, X, self._dtype):
            return StoredRows(self._kernel.gram(X, dtype=self._dtype))
        return _computed_rows(self._kernel, X, self._dtype)


class FoldedRows(_KernelRows):
    """A kernel with explicit features, where a sum of rows is one pass over the samples."""

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        super().__init__(kernel, X, dtype)
        self.block_size = 256 if isinstance(kernel, VectorKernel) else 2048

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._kernel.scorer(self._X[samples], weights[None])(self._X)[:, 0]


class VectorRows(_KernelRows):
    """A kernel on vectors. Rows are kept while memory lasts, unless they are cheaper to redo."""

    def __init__(self, kernel: VectorKernel, X: Samples, dtype: DTypeLike) -> None:
        super().__init__(kernel, X, dtype)
        self._tiles = kernel.tiles(X, dtype)
        self._columns = self._tiles.columns(X)
        self._row_work = self.size * pair_work(X)
        width, precision = len(self._columns.norms), self._tiles.dtype
        affordable = memory_budget() * 3 // 4 // (width * precision.itemsize)
        capacity = min(affordable, 2 * self.size) if pair_work(X) > _CHEAP_PAIR else 0
        self._kept = aligned_empty(capacity * width, precision).reshape(capacity, width)
        self._slots = np.full(self.size, -1)
        self._used = 0

    def block(self, samples: np.ndarray) -> np.ndarray:
        X, m = self._X[samples], len(samples)
        return self._tiles.tile(self._tiles.rows(X), self._tiles.columns(X))[:m, :m]

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self._keep(np.unique(samples[self._slots[samples] < 0]))
        slots = self._slots[samples]
        total = weighted_rows(self._kept, slots[slots >= 0], weights[slots >= 0])
        others, weights = samples[slots < 0], weights[slots < 0]

        def add(part: slice) -> np.ndarray:
            rows = self._tiles.rows(self._X[others[part]])
            return self._tiles.sums(weights[None, part], rows, self._columns)[0]

        return sum(self._in_parts(add, len(others)), total)[: self.size]

    def _keep(self, samples: np.ndarray) -> None:
        room = len(self._kept) - self._used
        samples = samples[: room - room % PANEL_HEIGHT]
        free = self._kept[self._used :]

        def write(part: slice) -> None:
            rows = self._tiles.rows(self._X[samples[part]])
            self._tiles.tile(rows, self._columns, free[part.start :][: len(rows.norms)])

        self._in_parts(write, len(samples))
        self._slots[samples] = self._used + np.arange(len(samples))
        self._used += len(samples)

    def _in_parts(self, function: Callable[[slice], Any], count: int) -> list[Any]:
        step = 8 * PANEL_HEIGHT
        parts = [slice(start, start + step) for start in range(0, count, step)]
        if count * self._row_work < TASK_WORK or thread_count() == 1:
            return list(map(function, parts))
        return run(function, parts)
