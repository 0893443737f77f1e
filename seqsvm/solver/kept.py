"""The Gram matrix of a dear kernel, kept as far as memory allows, with each pair stored once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import memory_budget
from seqsvm.kernels.base import Kernel, Samples
from seqsvm.solver.rows import GramRows

_KEPT_SHARE = 0.8  # of the budget; blocks and passing strips take the rest
_PASSING_SHARE = 0.05


class _Strip(NamedTuple):
    """Some samples against each other, and against all that were not yet kept."""

    rows: np.ndarray
    columns: np.ndarray
    within: np.ndarray
    across: np.ndarray

    def add_product(self, weights: np.ndarray, out: np.ndarray) -> None:
        """Add this part of K @ weights, on both sides of the diagonal."""
        rows, columns = weights[self.rows].nonzero()[0], weights[self.columns].nonzero()[0]
        out[self.rows] += _product(self.across.take(columns, 1).T, weights[self.columns[columns]])
        if len(rows):
            out[self.rows] += _product(self.within[rows], weights[self.rows[rows]])
            out[self.columns] += _product(self.across[rows], weights[self.rows[rows]])

    def fill_block(self, places: np.ndarray, out: np.ndarray) -> None:
        """Copy the values of the samples that have `places` in the block `out`."""
        rows, columns = ((places[side] >= 0).nonzero()[0] for side in (self.rows, self.columns))
        ours, theirs = places[self.rows[rows]], places[self.columns[columns]]
        across = self.across[np.ix_(rows, columns)]
        out[np.ix_(ours, ours)] = self.within[np.ix_(rows, rows)]
        out[np.ix_(ours, theirs)], out[np.ix_(theirs, ours)] = across, across.T


class KeptRows(GramRows):
    """Keeps the rows that the solver asks for first, which are mostly the support vectors'.

    A later row leaves out the columns of earlier ones, so half the matrix's size holds all of it.
    Beyond the budget, only pairs of two samples that were not kept are computed again.
    """

    block_size = 512

    def __init__(self, kernel: Kernel, X: Samples, dtype: DTypeLike) -> None:
        self._kernel, self._X, self._dtype = kernel, X, dtype
        self.size = X.shape[0]
        self._strips: list[_Strip] = []
        self._loose = np.arange(self.size)
        values = memory_budget() / np.dtype(dtype).itemsize
        self._room = int(_KEPT_SHARE * values)
        self._height = max(1, int(_PASSING_SHARE * values / self.size))

    def block(self, samples: np.ndarray) -> np.ndarray:
        distinct, repeats = np.unique(samples, return_inverse=True)
        loose = self._keep(distinct)
        places = np.full(self.size, -1)
        places[distinct] = np.arange(len(distinct))
        out = np.empty((len(distinct), len(distinct)), self._dtype)
        for strip in self._strips:
            strip.fill_block(places, out)
        if len(loose):
            out[np.ix_(places[loose], places[loose])] = self._gram(loose)
        return out[np.ix_(repeats, repeats)]

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        loose = self._keep(samples)
        spread, out = np.bincount(samples, weights, self.size), np.zeros(self.size)
        for strip in self._strips:
            strip.add_product(spread, out)
        others = self._loose
        for start in range(0, len(loose), self._height):
            strip = self._strip(loose[start : start + self._height], others)
            strip.add_product(spread, out)
            others = strip.columns
        return out

    def _keep(self, samples: np.ndarray) -> np.ndarray:
        """Keep the rows of as many `samples` as there is room for, and return the others."""
        wanted = np.intersect1d(samples, self._loose)
        while len(wanted) and (count := min(self._room // len(self._loose), self._height)):
            strip = self._strip(wanted[:count], self._loose)
            self._strips.append(strip)
            self._room -= strip.within.size + strip.across.size
            self._loose, wanted = strip.columns, wanted[count:]
        return wanted

    def _strip(self, rows: np.ndarray, among: np.ndarray) -> _Strip:
        columns = np.setdiff1d(among, rows, assume_unique=True)
        across = self._gram(rows, columns) if len(columns) else np.empty((len(rows), 0))
        return _Strip(rows, columns, self._gram(rows), across)

    def _gram(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        Y = None if columns is None else self._X[columns]
        return self._kernel.gram(self._X[rows], Y, self._dtype)


def _product(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return weights @ rows in float64, without converting all of `rows` at once."""
    return np.einsum("i,ij->j", weights, rows)
