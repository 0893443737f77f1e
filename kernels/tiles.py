"""The one scheduler of Gram matrices: cut into tiles, computed on all threads, written once."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.jit import jit
from seqsvm.core.parallel import deliver, run

Pair = tuple[np.ndarray, np.ndarray]  # something about the rows, and about the columns
Tile = tuple[slice, slice]

LABEL = "Kernel matrix"

# A tile takes the geometric mean of the whole job's time and its own overhead, which balances idle
# threads against that overhead. The number of threads plays no part, so no result depends on it.
_TILE_OVERHEAD = 1e-3  # seconds
_LONGEST_TILE = 0.2  # seconds, for Ctrl-C's sake
_LARGEST_TILE = 2**20  # values
_TRANSFER_TIME = 1e-8  # seconds to fetch a value from an executor's worker
_MIRROR_BAND, _MIRROR_BLOCK = 256, 32


@dataclass(frozen=True)
class Tiling:
    """How a kernel computes one matrix.

    Attributes
    ----------
    compute
        Returns a C-contiguous tile, of any numeric dtype, from slices of rows and of columns.
    sizes
        A size for each row and each column, such that a pair's work is their product.
    speed
        The rough work per second of one thread, which sets the size of tiles.
    height
        The most rows in a tile.
    column_step
        A tile's width is a multiple of this, but for the last. `None` keeps rows whole, which
        also computes both halves of a symmetric matrix.
    orders
        Where each row and column belongs in the result, if the kernel has sorted them.
    least_width
        The fewest columns on which the kernel reaches its speed.
    """

    compute: Callable[[slice, slice], np.ndarray]
    sizes: Pair
    speed: float
    height: int = 256
    column_step: int | None = 64
    orders: Pair | None = None
    least_width: int = 0

    @cached_property
    def seconds(self) -> float:
        """One thread's rough time for the whole matrix, both halves of a symmetric one."""
        rows, columns = (float(sizes.sum() + len(sizes)) for sizes in self.sizes)
        return rows * columns / self.speed

    def matrix(
        self, dtype: DTypeLike, *, symmetric: bool, scales: Pair | None = None
    ) -> np.ndarray:
        """Return the whole matrix, each value times the `scales` of its row and its column."""
        n_rows, n_columns = map(len, self.sizes)
        out = np.empty((n_rows, n_columns), dtype)
        row_order, column_order = self.orders or (np.arange(n_rows), np.arange(n_columns))
        row_scales, column_scales = scales or (np.ones(n_rows), np.ones(n_columns))
        row_scales, column_scales = row_scales[row_order], column_scales[column_order]
        halved = symmetric and self.column_step is not None

        def place(tile: Tile, values: np.ndarray) -> None:
            rows, columns = tile
            places = row_order[rows], column_order[columns], self.orders is None
            _place(values, out, *places, row_scales[rows], column_scales[columns])

        def compute(tile: Tile) -> np.ndarray:
            return self.compute(*tile)

        cut = sorted(self._cut(halved), key=lambda costed: -costed[1]) if out.size else []
        tiles, costs = [tile for tile, _ in cut], [cost for _, cost in cut]
        worth_sending = symmetric or self.seconds > _TRANSFER_TIME * out.size
        deliver(compute, place, tiles, label=LABEL, costs=costs, worth_sending=worth_sending)
        if halved:
            mirror(out, None if self.orders is None else np.argsort(row_order))
        return out

    def _cut(self, halved: bool) -> Iterator[tuple[Tile, float]]:
        """Yield each tile, and its seconds."""
        (n_rows, n_columns), seconds = map(len, self.sizes), self.seconds / (1 + halved)
        if seconds < _TILE_OVERHEAD and n_rows <= min(self.height, _LARGEST_TILE / n_columns):
            yield (slice(0, n_rows), slice(0, n_columns)), seconds
            return
        row_ends, column_ends = (np.cumsum(np.append(0.0, sizes + 1)) for sizes in self.sizes)
        work = self.speed * min((seconds * _TILE_OVERHEAD) ** 0.5, _LONGEST_TILE)
        step = min(self.column_step or n_columns, n_columns)
        least = min(max(step, self.least_width), n_columns)
        dearest = np.max(column_ends[least:] - column_ends[:-least])
        height = max(1, min(self.height, _LARGEST_TILE // least))
        for rows in _runs(row_ends, 0, work / dearest, range(1, height + 1)):
            size = row_ends[rows.stop] - row_ends[rows.start]
            first = rows.start - rows.start % step if halved else 0
            widths = range(least, max(least, _LARGEST_TILE // (rows.stop - rows.start)) + 1, step)
            for columns in _runs(column_ends, first, work / size, widths):
                cost = size * (column_ends[columns.stop] - column_ends[columns.start])
                yield (rows, columns), cost / self.speed


def mirror(out: np.ndarray, ranks: np.ndarray | None = None) -> None:
    """Complete a symmetric matrix from its upper half, or from each (i, j) where i ranks first."""
    band = partial(_mirror_upper, out) if ranks is None else partial(_mirror_ranked, out, ranks)
    run(band, range(0, len(out), _MIRROR_BAND))


def _runs(ends: np.ndarray, start: int, size: float, lengths: range) -> Iterator[slice]:
    """Cut items, by running totals `ends`, into runs of allowed `lengths`, near `size`."""
    while start < len(ends) - 1:
        fitting = int(ends.searchsorted(ends[start] + size, "right")) - 1 - start
        length = lengths[min(bisect_left(lengths, fitting), len(lengths) - 1)]
        stop = min(start + length, len(ends) - 1)
        yield slice(start, stop)
        start = stop


@jit
def _place(
    tile: np.ndarray,
    out: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    adjacent: bool,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
) -> None:
    # Multiplying the scales first gives (i, j) and (j, i) the same rounding.
    for i in range(len(rows)):
        values, scale = tile[i], row_scales[i]
        if adjacent:
            target = out[rows[i], columns[0] :]
            for j in range(len(columns)):
                target[j] = values[j] * (scale * column_scales[j])
        else:
            target = out[rows[i]]
            for j in range(len(columns)):
                target[np.uint64(columns[j])] = values[j] * (scale * column_scales[j])


@jit
def _mirror_upper(out: np.ndarray, start: int) -> None:
    """Read eight rows side by side, so that each cache line is written at one go."""
    for left in range(start, len(out), _MIRROR_BAND):
        for top in range(start, start + _MIRROR_BAND, 8):
            for j in range(np.uint64(left), np.uint64(min(left + _MIRROR_BAND, len(out)))):
                for step in range(8):
                    i = np.uint64(top + step)
                    if i < j:
                        out[j, i] = out[i, j]


@jit
def _mirror_ranked(out: np.ndarray, ranks: np.ndarray, start: int) -> None:
    n = len(out)
    for top in range(start, min(start + _MIRROR_BAND, n), _MIRROR_BLOCK):
        for left in range(top, n, _MIRROR_BLOCK):
            for i in range(np.uint64(top), np.uint64(min(top + _MIRROR_BLOCK, n))):
                for j in range(np.uint64(left), np.uint64(min(left + _MIRROR_BLOCK, n))):
                    upper, lower = out[i, j], out[j, i]
                    out[i, j] = out[j, i] = upper if ranks[i] < ranks[j] else lower
