"""What dense and sparse vectors share: tiles of dot products, and the curve that finishes them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.config import thread_count
from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.core.simd import (
    VECTOR_BYTES,
    Lanes,
    lane_count,
    lanes,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from seqsvm.core.simd_math import exp
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.tiles import LABEL
from seqsvm.kernels.weighted_sums import Terms

Vectors = Any  # a C-contiguous float64 array, or a CSR array
Curve = tuple[int, float, float, int]  # one of the shapes below, gamma, coef0 and degree

IDENTITY, POWER, DECAY, TANH = range(4)
PLAIN: Curve = (IDENTITY, 0.0, 0.0, 0)

CURVE_WORK = 16  # what a curve costs, in multiplications
TASK_WORK = 2**25  # multiplications that are worth a thread's while
_LONGEST_TASK = 2**32  # for Ctrl-C's sake


class Rows(NamedTuple):
    """The vectors `members` of `values` as the rows of tiles, and their squared norms."""

    values: Any
    members: np.ndarray
    norms: np.ndarray

    def take(self, some: np.ndarray | slice) -> "Rows":
        """Return some of the rows, without copying their vectors."""
        return Rows(self.values, self.members[some], self.norms[some])


class Columns(NamedTuple):
    """Vectors as the columns of tiles, and their squared norms, padded to whole panels."""

    values: Any
    norms: np.ndarray


@dataclass(frozen=True)
class VectorTiles(ABC):
    """Computes `curve` of the dot products, or of the squared distances if `radial`, in `dtype`.

    A pair's value never depends on the other vectors of its tile. `pair_work` is about how many
    multiplications of dense vectors take as long.
    """

    curve: Curve
    radial: bool
    dtype: np.dtype
    pair_work: float

    @property
    def panel_width(self) -> int:
        """The multiple to which columns are padded."""
        return 2 * lane_count(self.dtype)

    @abstractmethod
    def rows(self, X: Vectors) -> Rows:
        """Lay `X` out as the rows of tiles."""

    @abstractmethod
    def columns(self, rows: Rows) -> Columns:
        """Lay the same vectors out as columns."""

    @abstractmethod
    def fill(self, rows: Rows, columns: Columns, out: np.ndarray, places: np.ndarray) -> None:
        """Write the values of row i to `out[places[i]]`, on all threads if that is worthwhile."""

    @abstractmethod
    def scorer(self, support: Vectors, terms: Terms) -> Scorer:
        """Return the function X -> K(X, support) @ coefficients.T, for one batch."""

    def matrix(
        self, rows: Rows, others: Rows | None = None, dtype: DTypeLike | None = None
    ) -> np.ndarray:
        """Return the values of `rows` against `others` or themselves."""
        n, m = len(rows.norms), len((others or rows).norms)
        out = np.empty((n, m), dtype or self.dtype)
        if not out.size:
            return out
        if others is not None:
            self.fill(rows, self.columns(others), out, np.arange(n))
            return out
        self._fill_square(rows, out)
        if self.radial:
            out.ravel()[:: n + 1] = self.curve[0] == DECAY  # no distance, or its exponential
        return out

    def _fill_square(self, rows: Rows, out: np.ndarray) -> None:
        self.fill(rows, self.columns(rows), out, np.arange(len(out)))

    def _padded(self, norms: np.ndarray) -> np.ndarray:
        padded = np.zeros(len(norms) + -len(norms) % self.panel_width, self.dtype)
        padded[: len(norms)] = norms
        return padded


def in_parts(
    task: Callable[[int, int], Any], count: int, work: float, multiple: int = 1
) -> list[Any]:
    """Run `task(start, stop)` over `count` items that take `work` in all, on threads if it pays."""
    if work < 2 * TASK_WORK:
        return [task(0, count)]
    n_parts = max(min(thread_count(), int(work // TASK_WORK)), int(work // _LONGEST_TASK))
    step = multiple * -(-count // (multiple * n_parts))
    starts, label = range(0, count, step), LABEL if work > _LONGEST_TASK else None
    return run(lambda start: task(start, min(start + step, count)), starts, label=label)


def apply_curve(curve: Curve, values: np.ndarray) -> np.ndarray:
    """Return a new array of `curve` at each of `values`."""
    padded = np.empty(values.size + -values.size % VECTOR_BYTES, values.dtype)
    padded[: values.size], padded[values.size :] = values.ravel(), 0
    finish(padded, 0.0, padded, False, curve, padded)
    return padded[: values.size].reshape(values.shape)


@inline
def curve_value(dots: Lanes, norms: Lanes, radial: bool, curve: Curve) -> Lanes:
    """Return kernel values from dot products, and the sums of both vectors' squared norms."""
    shape, gamma, coef0, degree = curve
    x = maximum(0, multiply_add(dots, -2, norms)) if radial else dots
    if shape == IDENTITY:
        return x
    if shape == DECAY:
        return exp(x * -gamma)
    x = multiply_add(x, gamma, coef0)
    if shape == TANH:
        return 1 - 2 / (exp(x + x) + 1)
    power = splat(x, 1)
    while degree:
        if degree & 1:
            power *= x
        x *= x
        degree >>= 1
    return power


@jit
def finish(
    dots: np.ndarray, norm: float, norms: np.ndarray, radial: bool, curve: Curve, out: np.ndarray
) -> None:
    """Write the kernel values of one row, from its `dots` with the columns and all their norms.

    `dots` and `norms` are padded to whole vectors. `out` may end sooner, and then spoils `dots`.
    """
    n = min(len(dots), len(out))
    whole = n - n % lanes(dots)
    for j in range(0, n, lanes(dots)):
        values = curve_value(load(dots, j), load(norms, j) + norm, radial, curve)
        if j < whole:
            store(out, j, values)
        else:
            store(dots, j, values)
    for j in range(whole, n):
        out[j] = dots[j]
