"""The Gram matrices of one data set, each computed once as far as memory allows."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.base import clone

from seqsvm.core.config import config, memory_budget
from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.base import Kernel, SharedGram
from seqsvm.kernels.combination import Combination, CombinedGram
from seqsvm.kernels.sequences import Sequences
from seqsvm.pipelines.sequences.candidates import parts_of
from seqsvm.solver.computed import fit_rows_of, worth_storing

_PASSING_MATRICES = 3  # in a weighted sum: a fold's own part, its multiple, and the total
_FEWEST_ROWS = 64  # below which the solver mostly recomputes
_BYTES_PER_COEFFICIENT = 24  # while a machine is collected


class Matrix(NamedTuple):
    """A fitted kernel's `gram` over `samples`, of which those at `places` are for training."""

    kernel: Kernel
    gram: Any  # an array, or rows that are computed on demand
    samples: Sequences
    places: np.ndarray

    def by_row(self, y: np.ndarray) -> np.ndarray:
        """Return training targets by row of the matrix. The other rows repeat the first."""
        everywhere = y[:1].repeat(len(self.samples))
        everywhere[self.places] = y
        return everywhere

    def variance(self) -> float:
        """Return the mean squared distance of training samples from their centre, roughly."""
        rows = self.places[:: 1 + len(self.places) // 128]
        stored = isinstance(self.gram, np.ndarray)
        block = self.gram[np.ix_(rows, rows)] if stored else self.gram.block(rows)
        return float(block.diagonal().mean(dtype=float) - block.mean(dtype=float))


class Grams:
    """Gives the matrix of any kernel on any training rows of `X`.

    With `keep`, the matrix of each part of a kernel serves later kernels and folds as well.
    """

    def __init__(self, X: Sequences, dtype: type, *, keep: bool = True) -> None:
        self.X, self.dtype = X, dtype
        self._keep = keep
        self._bytes = len(X) ** 2 * np.dtype(dtype).itemsize
        self._kept: dict[str, SharedGram] = {}

    def matrix(self, kernel: Kernel, rows: np.ndarray) -> Matrix:
        """Fit `kernel` on the `rows`, and return a matrix that covers at least those."""
        if self._keeps(kernel):
            return Matrix(*self._shared(kernel).fold(rows), self.X, rows)
        fitted, samples = clone(kernel), self.X if len(rows) == len(self.X) else self.X[rows]
        with self.spare_memory():
            gram = fit_rows_of(fitted, samples, self.dtype)
        return Matrix(fitted, gram, samples, np.arange(len(rows)))

    def block(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        """Return the matrix of a few `rows` alone, from what is kept if that holds it."""
        if not set(map(_name, parts_of(kernel))) <= set(self._kept):
            return clone(kernel).fit_gram(self.X[rows], self.dtype)
        return self._shared(kernel).fold(rows)[1][np.ix_(rows, rows)]

    def spare_memory(self) -> AbstractContextManager[None]:
        """Lower the budget by what is kept here."""
        return config(memory=max(1, memory_budget() - len(self._kept) * self._bytes))

    def _keeps(self, kernel: Kernel) -> bool:
        names = {*self._kept, *map(_name, parts_of(kernel))}
        fits = (len(names) + _PASSING_MATRICES) * self._bytes <= memory_budget()
        return self._keep and fits and worth_storing(kernel, self.X, self.dtype)

    def _shared(self, kernel: Kernel) -> SharedGram:
        if isinstance(kernel, Combination):
            return CombinedGram(kernel, [self._shared(part) for part in kernel.parts])
        if (name := _name(kernel)) not in self._kept:
            self._kept[name] = kernel.share(self.X, self.dtype)
        return self._kept[name]


def check_memory(n_samples: int, n_machines: int) -> None:
    """Refuse, before any work, a training set for which not even blocks of rows would fit."""
    rows = min(n_samples, _FEWEST_ROWS)
    needed = n_samples * (4 * rows + _BYTES_PER_COEFFICIENT * n_machines)
    if needed > memory_budget():
        raise SeqsvmError(
            f"Training {n_machines:,} machine{'s' * (n_machines > 1)} on {n_samples:,} sequences "
            f"needs at least {needed / 1e6:,.3g} MB, but the memory budget is "
            f"{memory_budget() / 1e6:,.3g} MB. Raise it, or train on fewer sequences."
        )


def _name(kernel: Kernel) -> str:
    return joblib.hash(kernel)
