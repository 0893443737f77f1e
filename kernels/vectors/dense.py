"""Dot products of dense vectors, finished while they are still in cache.

Columns are packed into panels, feature by feature, and six rows meet two registers of a panel at a
time. Unlike BLAS, that sums every pair in the same order, so a matrix is exactly symmetric and a
sample's score depends on neither its batch nor the threads.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from seqsvm.core.jit import inline, jit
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
from seqsvm.kernels.vectors.tiles import (
    Columns,
    Curve,
    Rows,
    Vectors,
    VectorTiles,
    finish,
    in_parts,
)
from seqsvm.kernels.weighted_sums import Terms, read_only

_GROUP = 6  # rows, whose sums fill twelve registers
_HEIGHT, _WIDTH, _DEPTH = 16 * _GROUP, 256, 256  # a block that the second-level cache holds
_SUMMED_AT_ONCE = 2**16  # values


@dataclass(frozen=True)
class DenseTiles(VectorTiles):
    """Tiles of dense vectors, from which `origin` is subtracted first."""

    origin: np.ndarray

    def rows(self, X: Vectors) -> Rows:
        X = read_only(X.toarray() if sparse.issparse(X) else np.ascontiguousarray(X))
        norms = np.zeros(len(X), self.dtype)
        if self.radial:
            values = np.empty(X.shape, self.dtype)
            _centre(X, self.origin, values, norms)
        else:
            values = X.astype(self.dtype, copy=False)
        return Rows(read_only(values), np.arange(len(X)), norms)

    def columns(self, rows: Rows) -> Columns:
        norms, d = self._padded(rows.norms), rows.values.shape[1]
        panels = aligned_empty(len(norms) * d, self.dtype).reshape(-1, d, self.panel_width)
        _pack(rows.values, rows.members, panels)
        return Columns(panels, norms)

    def fill(self, rows: Rows, columns: Columns, out: np.ndarray, places: np.ndarray) -> None:
        def write(start: int, stop: int) -> None:
            _fill(*rows, *columns, start, stop, self.radial, self.curve, False, out, places, 0)

        self._in_parts(write, rows, columns)

    def scorer(self, support: Vectors, terms: Terms) -> Scorer:
        rows = self.rows(support)
        columns = cache(lambda: self.columns(rows))

        def score(X: Vectors) -> np.ndarray:
            n, new = X.shape[0], self.rows(X)
            if n > _GROUP:
                return self._sums(terms, rows, self.columns(new)).T[:n]
            # So few would leave a panel mostly empty. As rows they get the very same values.
            tile = np.empty((n, terms.n_support), self.dtype)
            self.fill(new, columns(), tile, new.members)
            return terms.score(tile)

        return score

    def _fill_square(self, rows: Rows, out: np.ndarray) -> None:
        columns, places = self.columns(rows), np.arange(len(out))
        n_panels, width = len(columns.values), self.panel_width

        def write(start: int, stop: int) -> None:
            # A column's work grows with its place, so parts of equal work end at square roots.
            left, right = (width * math.isqrt(end // width * n_panels) for end in (start, stop))
            _fill(*rows, *columns, left, right, self.radial, self.curve, True, out, places, 0)

        self._in_parts(write, rows, columns)

    def _sums(self, terms: Terms, rows: Rows, columns: Columns) -> np.ndarray:
        """Return coefficients @ tile, with padding to the right, without holding the tile."""
        n = len(rows.norms)
        step = _WIDTH * max(1, _SUMMED_AT_ONCE // (_WIDTH * n))

        def strip(left: int, right: int) -> np.ndarray:
            sums = np.zeros((terms.n_machines, right - left))
            height = min(n, _HEIGHT * max(1, _SUMMED_AT_ONCE // (_HEIGHT * (right - left))))
            tile, places = np.empty((height, right - left), self.dtype), np.arange(height)
            for top in range(0, n, height):
                own = rows.take(slice(top, top + height))
                _fill(
                    *own, *columns, left, right, self.radial, self.curve, False, tile, places, left
                )
                terms.add(tile, top, sums)
            return sums

        def strips(start: int, stop: int) -> list[np.ndarray]:
            return [strip(left, min(left + step, stop)) for left in range(start, stop, step)]

        return np.concatenate(list(chain(*self._in_parts(strips, rows, columns))), axis=1)

    def _in_parts(self, task: Callable[[int, int], Any], rows: Rows, columns: Columns) -> list[Any]:
        width = len(columns.norms)
        return in_parts(task, width, len(rows.norms) * width * self.pair_work, self.panel_width)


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
def _pack(values: np.ndarray, members: np.ndarray, panels: np.ndarray) -> None:
    half, last = lanes(panels), len(members) - 1
    rows = np.empty(half, np.uint64)
    for first in range(0, len(panels) * 2 * half, half):
        p, left = first // (2 * half), first % (2 * half)
        for lane in range(half):
            rows[lane] = members[min(first + lane, last)]  # padding repeats
        for k in range(np.uint64(values.shape[1])):
            for lane in range(half):
                panels[p, k, np.uint64(left + lane)] = values[rows[lane], k]


@inline
def _add_products(
    rows: np.ndarray,
    members: np.ndarray,
    top: int,
    first: int,
    panels: np.ndarray,
    p: int,
    dots: np.ndarray,
    at: int,
) -> None:
    """Add the products of six rows with a panel, over the block of features from `first`."""
    a = b = c = d = e = f = doubled(panels)
    last, n_features = len(members) - 1, np.uint64(rows.shape[1])
    r0, r1, r2 = members[top], members[min(top + 1, last)], members[min(top + 2, last)]
    r3, r4 = members[min(top + 3, last)], members[min(top + 4, last)]
    r5 = members[min(top + 5, last)]
    for k in range(np.uint64(first), min(np.uint64(first + _DEPTH), n_features)):
        y = load_as(a, panels, (p * rows.shape[1] + np.int64(k)) * lanes(a))
        a, b = multiply_add(rows[r0, k], y, a), multiply_add(rows[r1, k], y, b)
        c, d = multiply_add(rows[r2, k], y, c), multiply_add(rows[r3, k], y, d)
        e, f = multiply_add(rows[r4, k], y, e), multiply_add(rows[r5, k], y, f)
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
    members: np.ndarray,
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
    """Write the columns from `start` to `stop`, less `offset`, to the rows `places` of `out`.

    If `symmetric`, they are computed down to the diagonal, and mirrored.
    """
    width = 2 * lanes(panels)
    dots = np.empty((_HEIGHT, _WIDTH), panels.dtype)
    for left in range(start, stop, _WIDTH):
        right = min(left + _WIDTH, stop)
        height = min(len(members), right) if symmetric else len(members)
        for top in range(0, height, _HEIGHT):
            bottom = min(top + _HEIGHT, height)
            for first in range(0, rows.shape[1], _DEPTH):
                for j in range(left, right, width):
                    for i in range(top, min(bottom, j + width) if symmetric else bottom, _GROUP):
                        at = (i - top) * _WIDTH + j - left
                        _add_products(rows, members, i, first, panels, j // width, dots, at)
            for i in range(top, bottom):
                j = max(left, i - i % width) if symmetric else left
                row, own = dots[i - top, j - left : right - left], np.float64(row_norms[i])
                finish(row, own, norms[j:], radial, curve, out[places[i], j - offset :])
            for j in range(left, height if symmetric else 0):
                for above in range(np.uint64(top), np.uint64(min(bottom, j))):
                    out[j, above] = out[above, j]
