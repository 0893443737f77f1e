"""The nearest probes to each probe, when either may have missing values."""

import numpy as np

from seqsvm.core import parallel
from seqsvm.core.jit import inline, jit
from seqsvm.core.simd import (
    VECTOR_BYTES,
    Lanes,
    any_lane,
    lanes,
    load,
    multiply_add,
    splat,
    store,
    where,
)

_TILE = 2 * VECTOR_BYTES // 4  # probes: two vectors of float32
_TARGETS_PER_TASK = 128


def nearest_probes(
    values: np.ndarray, targets: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` nearest other columns of `values` to each of `targets`, and how far.

    The squared distance is the mean square difference over the samples that have both probes. Few
    values can agree by chance, so it is divided by their share of the target's samples, which must
    be a quarter or more. Where neighbours run out, the index is -1 and the distance infinite.
    """
    n_samples, n_probes = values.shape
    padded = np.full((n_samples, n_probes + -n_probes % _TILE), np.nan, np.float32)
    padded[:, :n_probes] = values
    tiles = np.ascontiguousarray(padded.reshape(n_samples, -1, _TILE).swapaxes(0, 1))
    indices = np.full((len(targets), count), -1, np.int32)
    squares = np.full((len(targets), count), np.inf, np.float32)

    def search(start: int) -> None:
        part = slice(start, start + _TARGETS_PER_TASK)
        queries = np.ascontiguousarray(padded.T[targets[part]])
        observed = np.asarray((queries == queries).sum(axis=1), np.float32)
        scratch = np.empty(_TILE, np.float32)
        _search(tiles, queries, targets[part], observed, scratch, indices[part], squares[part])

    parallel.run(search, range(0, len(targets), _TARGETS_PER_TASK), label="Finding neighbours")
    return indices, np.sqrt(squares)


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
    width = lanes(tiles)
    for t in range(len(tiles)):
        tile = tiles[t]
        for q in range(len(queries)):
            left_sum = right_sum = left_count = right_count = splat(tile, 0)
            for s in range(len(tile)):
                left, right = load(tile, s * _TILE), load(tile, s * _TILE + width)
                left_sum, left_count = _add_square(left - queries[q, s], left_sum, left_count)
                right_sum, right_count = _add_square(right - queries[q, s], right_sum, right_count)
            left = _squared_distance(left_sum, left_count, observed[q])
            right = _squared_distance(right_sum, right_count, observed[q])
            if any_lane((left < squares[q, -1]) | (right < squares[q, -1])):
                store(scratch, 0, left)
                store(scratch, width, right)
                for lane in range(_TILE):
                    if scratch[lane] < squares[q, -1] and t * _TILE + lane != targets[q]:
                        _insert(indices, squares, q, t * _TILE + lane, scratch[lane])


@inline
def _add_square(difference: Lanes, total: Lanes, count: Lanes) -> tuple[Lanes, Lanes]:
    observed = difference == difference
    return (
        where(observed, multiply_add(difference, difference, total), total),
        where(observed, count + 1, count),
    )


@inline
def _squared_distance(total: Lanes, shared: Lanes, observed: float) -> Lanes:
    return where(4 * shared >= observed, total * observed / (shared * shared), np.inf)


@inline
def _insert(indices: np.ndarray, squares: np.ndarray, q: int, probe: int, square: float) -> None:
    """Put `probe` into the sorted row `q`, from which the farthest falls."""
    place = squares.shape[1] - 1
    while place > 0 and squares[q, place - 1] > square:
        indices[q, place], squares[q, place] = indices[q, place - 1], squares[q, place - 1]
        place -= 1
    indices[q, place], squares[q, place] = probe, square
