"""Tiles of the kernels on vectors: dot products, finished while they are still in cache.

Dense vectors are packed into panels, feature by feature, and six rows meet two registers of
columns at a time. Unlike BLAS, that sums every pair in the same order, so a matrix is exactly
symmetric and a sample's score does not depend on its batch. Sparse and very wide vectors go
through their library's product.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    VECTOR_BYTES,
    Lanes,
    aligned_empty,
    doubled,
    lane_count,
    lanes,
    load,
    load_as,
    maximum,
    multiply_add,
    splat,
    store,
)
from seqsvm.core.simd_math import exp

Vectors = Any  # a C-contiguous float64 array, or a CSR array
Curve = tuple[int, float, float, int]  # one of the shapes below, gamma, coef0 and degree

IDENTITY, POWER, DECAY, TANH = range(4)
PANEL_HEIGHT = 6

_WIDEST_PACKED = 2048  # features: a panel must stay in the second-level cache
_SPARSEST_PACKED = 0.04


class Side(NamedTuple):
    """The rows or the columns of tiles. `norms` is as long as a tile's padded edge."""

    values: Any
    norms: np.ndarray


def packs_well(X: Vectors) -> bool:
    """Return whether panels are the faster way to multiply vectors like these."""
    n, d = X.shape
    return d <= _WIDEST_PACKED and (not sparse.issparse(X) or X.nnz >= _SPARSEST_PACKED * n * d)


@dataclass(frozen=True)
class VectorTiles:
    """Computes `curve` of the dot products, or of the squared distances if `radial`.

    `origin` is subtracted from dense vectors first, and the arithmetic is in `dtype`.
    """

    curve: Curve
    radial: bool
    origin: np.ndarray
    dtype: np.dtype
    packed: bool

    @property
    def panel_width(self) -> int:
        """The multiple to which the columns of a tile are padded."""
        return 2 * lane_count(self.dtype)

    def rows(self, X: Vectors) -> Side:
        """Lay `X` out as the rows of tiles."""
        return self._panels(X, PANEL_HEIGHT) if self.packed else self._whole(X, 1)

    def columns(self, Y: Vectors) -> Side:
        """Lay `Y` out as the columns of tiles."""
        if self.packed:
            return self._panels(Y, self.panel_width)
        values, norms = self._whole(Y, self.panel_width)
        return Side(values.T.tocsr() if sparse.issparse(values) else values.T, norms)

    def tile(self, rows: Side, columns: Side, out: np.ndarray | None = None) -> np.ndarray:
        """Return the values of all pairs, with padding below and to the right."""
        if out is None:
            out = np.empty((len(rows.norms), len(columns.norms)), self.dtype)
        if self.packed:
            _fill(*rows, *columns, self.radial, self.curve, out)
        else:
            products = safe_sparse_dot(rows.values, columns.values, dense_output=True)
            out[:, : products.shape[1]], out[:, products.shape[1] :] = products, 0
            _finish(out, rows.norms, columns.norms, self.radial, self.curve)
        return out

    def sums(self, weights: np.ndarray, rows: Side, columns: Side) -> np.ndarray:
        """Return `weights @ tile` in float64, with padding to the right."""
        if not self.packed:
            return weights @ self.tile(rows, columns)[: weights.shape[1]]
        out = np.empty((len(weights), len(columns.norms)))
        strip = np.empty((len(rows.norms), self.panel_width), self.dtype)
        _sum_strips(weights, *rows, *columns, self.radial, self.curve, strip, out)
        return out

    def _panels(self, X: Vectors, size: int) -> Side:
        count, d = -(-X.shape[0] // size), X.shape[1]
        panels = aligned_empty(count * d * size, self.dtype).reshape(count, d, size)
        norms = np.empty(count * size, self.dtype)
        _pack(read_only(X.toarray() if sparse.issparse(X) else X), self.origin, panels, norms)
        return Side(panels, norms)

    def _whole(self, X: Vectors, multiple: int) -> Side:
        if self.origin.any():
            X = (X.toarray() if sparse.issparse(X) else X) - self.origin
        norms = np.zeros(-(-X.shape[0] // multiple) * multiple, self.dtype)
        if self.radial:
            norms[: X.shape[0]] = row_norms(X, squared=True)
        return Side(X.astype(self.dtype, copy=False), norms)


def apply_curve(curve: Curve, values: np.ndarray) -> np.ndarray:
    """Return a new array of `curve` at each of `values`."""
    padded = np.empty((1, values.size + -values.size % VECTOR_BYTES), values.dtype)
    padded[0, : values.size], padded[0, values.size :] = values.ravel(), 0
    _finish(padded, padded[0], padded[0], False, curve)
    return padded[0, : values.size].reshape(values.shape)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that writable and mapped arrays share their compiled code."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


@jit
def _pack(X: np.ndarray, origin: np.ndarray, panels: np.ndarray, norms: np.ndarray) -> None:
    count, d, size = panels.shape
    for panel in range(count):
        first = panel * size
        squares = np.zeros(size)
        for k in range(d):
            for lane in range(size):
                i = np.uint64(min(first + lane, len(X) - 1))  # padding repeats the last vector
                panels[panel, k, lane] = X[i, k] - origin[k]
                squares[lane] += np.float64(panels[panel, k, lane]) ** 2
        for lane in range(size):
            norms[first + lane] = squares[lane]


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
def _finish(
    tile: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray, radial: bool, curve: Curve
) -> None:
    height, width = tile.shape
    for i in range(height):
        for j in range(0, width, lanes(tile)):
            norms = load(column_norms, j) + row_norms[i]
            store(tile, i * width + j, curve_value(load(tile, i * width + j), norms, radial, curve))


@inline
def _multiply_panels(rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write the dot products of one panel with another, which fill twelve registers."""
    a = b = c = d = e = f = doubled(columns)
    for k in range(len(rows)):
        y = load_as(a, columns, k * lanes(a))
        a, b = multiply_add(rows[k, 0], y, a), multiply_add(rows[k, 1], y, b)
        c, d = multiply_add(rows[k, 2], y, c), multiply_add(rows[k, 3], y, d)
        e, f = multiply_add(rows[k, 4], y, e), multiply_add(rows[k, 5], y, f)
    for i, dots in enumerate((a, b, c, d, e, f)):
        store(out, i * lanes(a), dots)


@jit
def _fill(
    rows: np.ndarray,
    row_norms: np.ndarray,
    columns: np.ndarray,
    column_norms: np.ndarray,
    radial: bool,
    curve: Curve,
    out: np.ndarray,
) -> None:
    width = 2 * lanes(out)
    dots = np.empty(len(row_norms) * width, out.dtype)
    for panel in range(len(columns)):
        for group in range(len(rows)):
            _multiply_panels(rows[group], columns[panel], dots[group * PANEL_HEIGHT * width :])
        for i in range(len(row_norms)):
            for lane in range(0, width, lanes(out)):
                j = panel * width + lane
                norms = load(column_norms, j) + row_norms[i]
                value = curve_value(load(dots, i * width + lane), norms, radial, curve)
                store(out, i * out.shape[1] + j, value)


@jit
def _sum_strips(
    weights: np.ndarray,
    rows: np.ndarray,
    row_norms: np.ndarray,
    columns: np.ndarray,
    column_norms: np.ndarray,
    radial: bool,
    curve: Curve,
    strip: np.ndarray,
    out: np.ndarray,
) -> None:
    width = strip.shape[1]
    for panel in range(len(columns)):
        first = panel * width
        one_panel = columns[panel : panel + 1]
        _fill(rows, row_norms, one_panel, column_norms[first:], radial, curve, strip)
        for machine in range(len(weights)):
            for lane in range(0, width, 2 * lanes(out)):
                total = doubled(out)
                for i in range(weights.shape[1]):
                    values = load_as(total, strip, i * width + lane)
                    total = multiply_add(weights[machine, i], values, total)
                store(out, machine * out.shape[1] + first + lane, total)
