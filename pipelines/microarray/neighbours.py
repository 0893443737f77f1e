"""The nearest probes to each probe, when either may have missing values."""

import numpy as np

from seqsvm.core import parallel
from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    aligned_empty,
    any_lane,
    doubled,
    lane_count,
    load_as,
    multiply_add,
    store,
    where,
)

_TILE = 4 * lane_count(np.float32)  # probes: four running sums hide the latency of each
_TARGETS_PER_TASK = 256


def nearest_probes(
    values: np.ndarray, targets: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` nearest other columns of `values` to each of `targets`, and how far.

    The squared distance is the mean square difference over the samples that have both probes. Few
    values can agree by chance, so it is divided by their share of the target's samples, which must
    be a quarter or more. Where neighbours run out, the index is -1 and the distance infinite.
    """
    tiles = _tiles(values)
    indices = np.full((len(targets), count), -1, np.int32)
    squares = np.full((len(targets), count), np.inf, np.float32)

    def search(start: int) -> None:
        part = slice(start, start + _TARGETS_PER_TASK)
        queries = np.ascontiguousarray(values.T[targets[part]], np.float32)
        observed = (queries == queries).sum(axis=1, dtype=np.float32)
        scratch = np.empty(_TILE, np.float32)
        _search(tiles, queries, targets[part], observed, scratch, indices[part], squares[part])

    parallel.run(search, range(0, len(targets), _TARGETS_PER_TASK), label="Finding neighbours")
    return indices, np.sqrt(squares)


def _tiles(values: np.ndarray) -> np.ndarray:
    """Return tile x sample x 2 x probe: the value or else 0, and 1 if there is a value."""
    n_samples, n_probes = values.shape
    padded = np.pad(
        values.astype(np.float32), [(0, 0), (0, -n_probes % _TILE)], constant_values=np.nan
    )
    by_tile = padded.reshape(n_samples, -1, _TILE).swapaxes(0, 1)
    tiles = aligned_empty(2 * padded.size, np.float32).reshape(-1, n_samples, 2, _TILE)
    tiles[:, :, 0], tiles[:, :, 1] = np.where(by_tile == by_tile, by_tile, 0), by_tile == by_tile
    return tiles


@jit
def _search(
    tiles: np.ndarray,
    queries: np.ndarray,
    targets: np.ndarray,
    observed: np.ndarray,
    scratch: np.ndarray,
    indices: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Compare all queries with one tile after another, which stays in the first-level cache."""
    zero = doubled(doubled(tiles))
    for t in range(len(tiles)):
        tile = tiles[t]
        for q in range(len(queries)):
            total = shared = zero
            for s in range(len(tile)):
                if queries[q, s] == queries[q, s]:
                    value = load_as(zero, tile, 2 * s * _TILE)
                    present = load_as(zero, tile, (2 * s + 1) * _TILE)
                    difference = multiply_add(-present, queries[q, s], value)  # 0 at a gap
                    total = multiply_add(difference, difference, total)
                    shared += present
            square = total * observed[q] / (shared * shared)
            square = where(4 * shared >= observed[q], square, np.inf)
            if any_lane(square < squares[q, -1]):
                store(scratch, 0, square)
                for lane in range(_TILE):
                    if scratch[lane] < squares[q, -1] and t * _TILE + lane != targets[q]:
                        _insert(indices, squares, q, t * _TILE + lane, scratch[lane])


@inline
def _insert(indices: np.ndarray, squares: np.ndarray, q: int, probe: int, square: float) -> None:
    """Put `probe` into the sorted row `q`, from which the farthest falls."""
    place = squares.shape[1] - 1
    while place > 0 and squares[q, place - 1] > square:
        indices[q, place], squares[q, place] = indices[q, place - 1], squares[q, place - 1]
        place -= 1
    indices[q, place], squares[q, place] = probe, square
