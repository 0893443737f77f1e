"""A kernel from the Levenshtein distance."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone

from seqsvm.core.checks import check_number
from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alignment.bit_lanes import LANES
from seqsvm.kernels.alignment.levenshtein import levenshtein
from seqsvm.kernels.base import Kernel, SharedGram
from seqsvm.kernels.lanes import tiling_by_length
from seqsvm.kernels.sequence_kernel import SequenceKernel
from seqsvm.kernels.sequences import Sequences, encode_together
from seqsvm.kernels.tiles import Tiling

_ROWS_PER_TASK = 256


class EditDistance(SequenceKernel):
    """exp(-gamma x the Levenshtein distance). It is indefinite.

    Parameters
    ----------
    gamma : float or "scale", default="scale"
        "scale" is 1 / the median non-zero distance between training sequences.
    normalize : bool, default=True
        Changes nothing here, since K(x, x) is 1.
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Attributes
    ----------
    gamma_ : float

    Examples
    --------
    >>> EditDistance(alphabet="text").distances(["kitten"], ["sitting"])
    array([[3]])
    """

    def __init__(
        self, gamma: float | str = "scale", *, normalize: bool = True, alphabet: str = "auto"
    ) -> None:
        self.gamma = gamma
        self.normalize = normalize
        self.alphabet = alphabet

    @property
    def semidefinite(self) -> bool:
        return False

    def distances(self, X: Any, Y: Any = None) -> np.ndarray:
        """Return the fewest insertions, deletions and substitutions between each pair."""
        X, Y = self.prepare(X), None if Y is None else self.prepare(Y)
        alphabet = getattr(self, "alphabet_", None) or self._alphabet_of(X, X if Y is None else Y)
        return _tiling(alphabet, X, Y).matrix(np.int64, symmetric=Y is None)

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.prepare(X)
        super().fit(X)
        if self.gamma != "scale":
            self.gamma_ = float(self.gamma)
            return self
        tiling = _tiling(self.alphabet_, X, None)

        def count_from(start: int) -> np.ndarray:
            rows = slice(start, min(start + _ROWS_PER_TASK, len(X)))
            strip = tiling.compute(rows, slice(start, len(X)))
            return _count_distances(strip, np.arange(strip.shape[1]), tiling.sizes[0].max())

        starts = range(0, len(X), _ROWS_PER_TASK)
        self.gamma_ = _scale(np.atleast_1d(sum(run(count_from, starts, label="Distances"))))
        return self

    def fit_gram(self, X: Sequences, dtype: DTypeLike = np.float64) -> np.ndarray:
        if self.gamma != "scale":
            return super().fit_gram(X, dtype)
        super().fit(X)
        distances = _tiling(self.alphabet_, X, None).matrix(dtype, symmetric=True)
        return self._fit_distances(distances, np.arange(len(X)), out=distances)

    def gram(
        self, X: Sequences, Y: Sequences | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        tiling = _tiling(self.alphabet_, X, Y)
        longest = max(sizes.max(initial=0) for sizes in tiling.sizes)
        values = self._value_of_distance(longest)
        tiles = replace(tiling, compute=lambda *tile: values.take(tiling.compute(*tile)))
        return tiles.matrix(dtype, symmetric=Y is None)

    def diagonal(self, X: Sequences) -> np.ndarray:
        return np.ones(len(X))

    def _share(self, X: Sequences, dtype: DTypeLike) -> SharedGram:
        return (
            _SharedDistances(self, X, dtype) if self.gamma == "scale" else super()._share(X, dtype)
        )

    def _check_parameters(self) -> None:
        if self.gamma != "scale":
            check_number('gamma, unless it is "scale",', self.gamma, "[0, inf)")

    def _value_of_distance(self, largest: float) -> np.ndarray:
        return np.exp(-self.gamma_ * np.arange(int(largest) + 1))

    def _fit_distances(
        self, distances: np.ndarray, train: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        """Learn gamma from the rows `train`, and write the kernel of all `distances` to `out`."""
        largest = int(distances.max(initial=0))
        self.gamma_ = _scale(_count_distances(distances, train, largest))
        values = self._value_of_distance(largest)
        strips = [
            slice(start, start + _ROWS_PER_TASK) for start in range(0, len(out), _ROWS_PER_TASK)
        ]
        run(lambda rows: _look_up(values, distances[rows].ravel(), out[rows].ravel()), strips)
        return out


class _SharedDistances(SharedGram):
    def __init__(self, kernel: EditDistance, X: Sequences, dtype: DTypeLike) -> None:
        self._kernel = clone(kernel).set_params(gamma=1).fit(X).set_params(gamma="scale")
        self._distances = _tiling(self._kernel.alphabet_, X, None).matrix(dtype, symmetric=True)

    def fold(self, train: np.ndarray) -> tuple[Kernel, np.ndarray]:
        kernel = copy(self._kernel)
        return kernel, kernel._fit_distances(self._distances, train, np.empty_like(self._distances))


def _tiling(alphabet: str, X: Sequences, Y: Sequences | None) -> Tiling:
    encoded = encode_together(alphabet, X, Y)
    distances = gpu.levenshtein if gpu.takes(len(encoded[0].alphabet.letters)) else levenshtein
    pace = gpu.pace(encoded[0], 1e12, LANES // 8)
    return tiling_by_length(*encoded, lambda x, y, _: distances(x, y), *pace, exact=True)


def _scale(counts: np.ndarray) -> float:
    """Return 1 / the median non-zero distance, from the count of each distance."""
    seen = np.cumsum(counts[1:])
    if not seen.any():
        return 1.0
    middle = 1 + np.searchsorted(seen, [(seen[-1] - 1) // 2, seen[-1] // 2], side="right")
    return 1 / float(middle.mean())


@jit
def _count_distances(distances: np.ndarray, samples: np.ndarray, largest: int) -> np.ndarray:
    """Count each distance over the pairs of `samples` whose first has a row in `distances`."""
    counts = np.zeros(largest + 1, np.int64)
    for k in range(min(len(samples), len(distances))):
        row = distances[samples[k]]
        for other in samples[k + 1 :]:
            counts[np.uint64(row[np.uint64(other)])] += 1
    return counts


@jit
def _look_up(values: np.ndarray, distances: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = values[np.uint32(distances[i])]
