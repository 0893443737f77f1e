"""Dot products of dense vectors, finished while they are still in cache.

Columns are packed into panels, feature by feature, and six rows meet two registers of a panel at a
time. Unlike BLAS, that sums every pair in the same order, so a matrix is exactly symmetric and a
sample's score depends on neither its batch nor the threads.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from seqsvm.core.jit import inline, jit
from seqsvm.core.parallel import run
from seqsvm.core.simd import (
    aligned_empty,
    doubled,
    lanes,
    load,
    load_as,
    multiply_add,
    splat,
    store,
    sum_lanes,
)
from seqsvm.kernels.base import Scorer
from seqsvm.kernels.vectors.tiles import Curve, Side, Vectors, VectorTiles, finish, parts_of
from seqsvm.kernels.weighted_sums import Terms, read_only

_GROUP = 6  # rows, whose sums fill twelve registers
_HEIGHT, _WIDTH, _DEPTH = 16 * _GROUP, 256, 256  # a block that the second-level cache holds
_SUMMED_AT_ONCE = 2**16  # values


@dataclass(frozen=True)
class DenseTiles(VectorTiles):
    """Tiles of dense vectors, from which `origin` is subtracted first."""

    origin: np.ndarray

    def rows(self, X: Vectors) -> Side:
        X = read_only(X.toarray() if sparse.issparse(X) else np.ascontiguousarray(X))
        norms = np.zeros(len(X), self.dtype)
        if not self.radial:
            return Side(X.astype(self.dtype, copy=False), norms)
        values = np.empty(X.shape, self.dtype)
        _centre(X, self.origin, values, norms)
        return Side(values, norms)

    def columns(self, rows: Side) -> Side:
        (n, d), width = rows.values.shape, self.panel_width
        norms = np.zeros(n + -n % width, self.dtype)
        norms[:n] = rows.norms
        panels = aligned_empty(len(norms) * d, self.dtype).reshape(-1, d, width)
        _pack(read_only(rows.values), panels)
        return Side(panels, norms)

    def fill(self, rows: Side, columns: Side, out: np.ndarray, places: np.ndarray) -> None:
        def write(part: tuple[int, int]) -> None:
            self._write(rows, columns, part, out, places, offset=part[0])

        parts = self._parts(rows, columns)
        if len(parts) == 1:
            write(parts[0])
        else:
            run(write, parts)

    def tile(self, rows: Side, others: Side | None = None) -> np.ndarray:
        if others is not None:
            return super().tile(rows, others)
        columns = self.columns(rows)
        n, width = len(rows.norms), len(columns.norms)
        out = np.empty((n, width), self.dtype)
        self._write(rows, columns, (0, width), out, np.arange(n), symmetric=True)
        return out

    def scorer(self, support: Vectors, terms: Terms) -> Scorer:
        rows = self.rows(support)
        columns = cache(lambda: self.columns(rows))

        def score(X: Vectors) -> np.ndarray:
            n, new = X.shape[0], self.rows(X)
            if n > _GROUP:
                return self._sums(terms, rows, self.columns(new)).T[:n]
            # So few would leave a panel mostly empty. As rows they get the very same values.
            tile = np.empty((n, len(columns().norms)), self.dtype)
            self._write(new, columns(), (0, tile.shape[1]), tile, np.arange(n))
            return terms.score(tile)

        return score

    def _sums(self, terms: Terms, rows: Side, columns: Side) -> np.ndarray:
        """Return coefficients @ tile, with padding to the right, without holding the tile."""
        n = len(rows.norms)
        step = _WIDTH * max(1, _SUMMED_AT_ONCE // (_WIDTH * n))

        def strip(left: int, right: int) -> np.ndarray:
            sums = np.zeros((terms.n_machines, right - left))
            height = min(n, _HEIGHT * max(1, _SUMMED_AT_ONCE // (_HEIGHT * (right - left))))
            tile, places = np.empty((height, right - left), self.dtype), np.arange(height)
            for top in range(0, n, height):
                own = Side(rows.values[top : top + height], rows.norms[top : top + height])
                self._write(own, columns, (left, right), tile, places)
                terms.add(tile, top, sums)
            return sums

        def strips(part: tuple[int, int]) -> np.ndarray:
            lefts = range(*part, step)
            return np.concatenate([strip(left, min(left + step, part[1])) for left in lefts], 1)

        parts = self._parts(rows, columns)
        return strips(parts[0]) if len(parts) == 1 else np.concatenate(run(strips, parts), 1)

    def _write(
        self,
        rows: Side,
        columns: Side,
        span: tuple[int, int],
        out: np.ndarray,
        places: np.ndarray,
        offset: int = 0,
        symmetric: bool = False,
    ) -> None:
        sides = read_only(rows.values), rows.norms, *columns
        _fill(*sides, *span, self.radial, self.curve, symmetric, out, places, offset)

    def _parts(self, rows: Side, columns: Side) -> list[tuple[int, int]]:
        n, width = len(rows.norms), len(columns.norms)
        return parts_of(width, n * width * self.pair_work, self.panel_width)


@jit
def _centre(X: np.ndarray, origin: np.ndarray, out: np.ndarray, norms: np.ndarray) -> None:
    n, d = X.shape
    whole = d - d % lanes(X)
    for i in range(n):
        squares = splat(X, 0)
        for k in range(0, whole, lanes(X)):
            x = load(X, i * d + k) - load(origin, k)
            store(out, i * d + k, x)
            squares = multiply_add(x, x, squares)
        norm = sum_lanes(squares)
        for k in range(whole, d):
            out[i, k] = rest = X[i, k] - origin[k]
            norm += rest * rest
        norms[i] = norm


@jit
def _pack(values: np.ndarray, panels: np.ndarray) -> None:
    _, d, width = panels.shape
    for p in range(len(panels)):
        for first in range(0, d, 64):
            panel = panels[p, first : first + 64]
            for lane in range(width):
                row = values[min(p * width + lane, len(values) - 1), first:]  # padding repeats
                for k in range(len(panel)):
                    panel[k, lane] = row[k]


@inline
def _add_products(
    rows: np.ndarray, top: int, first: int, panels: np.ndarray, p: int, dots: np.ndarray, at: int
) -> None:
    """Add the products of six rows with a panel, over the block of features from `first`."""
    a = b = c = d = e = f = doubled(panels)
    last, n_features = len(rows) - 1, np.uint64(rows.shape[1])
    r0, r1, r2 = rows[top], rows[min(top + 1, last)], rows[min(top + 2, last)]
    r3, r4, r5 = rows[min(top + 3, last)], rows[min(top + 4, last)], rows[min(top + 5, last)]
    for k in range(np.uint64(first), min(np.uint64(first + _DEPTH), n_features)):
        y = load_as(a, panels, (p * rows.shape[1] + np.int64(k)) * lanes(a))
        a, b = multiply_add(r0[k], y, a), multiply_add(r1[k], y, b)
        c, d = multiply_add(r2[k], y, c), multiply_add(r3[k], y, d)
        e, f = multiply_add(r4[k], y, e), multiply_add(r5[k], y, f)
    if first:
        a, b = a + load_as(a, dots, at), b + load_as(a, dots, at + _WIDTH)
        c, d = c + load_as(a, dots, at + 2 * _WIDTH), d + load_as(a, dots, at + 3 * _WIDTH)
        e, f = e + load_as(a, dots, at + 4 * _WIDTH), f + load_as(a, dots, at + 5 * _WIDTH)
    store(dots, at, a)
    store(dots, at + _WIDTH, b)
    store(dots, at + 2 * _WIDTH, c)
    store(dots, at + 3 * _WIDTH, d)
    store(dots, at + 4 * _WIDTH, e)
    store(dots, at + 5 * _WIDTH, f)


@jit
def _fill(
    rows: np.ndarray,
    row_norms: np.ndarray,
    panels: np.ndarray,
    norms: np.ndarray,
    start: int,
    stop: int,
    radial: bool,
    curve: Curve,
    symmetric: bool,
    out: np.ndarray,
    places: np.ndarray,
    offset: int,
) -> None:
    """Write the columns from `start` to `stop` to the rows `places` of `out`, from `offset` on."""
    width = 2 * lanes(out)
    dots = np.empty((_HEIGHT, _WIDTH), out.dtype)
    for left in range(start, stop, _WIDTH):
        right = min(left + _WIDTH, stop)
        height = min(len(rows), right) if symmetric else len(rows)
        for top in range(0, height, _HEIGHT):
            bottom = min(top + _HEIGHT, height)
            for first in range(0, rows.shape[1], _DEPTH):
                for j in range(left, right, width):
                    for i in range(top, min(bottom, j + width) if symmetric else bottom, _GROUP):
                        at = (i - top) * _WIDTH + j - left
                        _add_products(rows, i, first, panels, j // width, dots, at)
            for i in range(top, bottom):
                j = max(left, i - i % width) if symmetric else left
                row, target = dots[i - top, j - left : right - left], out[places[i]]
                own = np.float64(row_norms[i])
                finish(row, own, norms[j:], radial, curve, target[offset + j - start :])
    for i in range(len(rows) if symmetric else 0):
        for j in range(i):
            out[i, j] = out[j, i]
