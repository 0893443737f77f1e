"""Tiles for kernels that put their targets side by side, in the lanes of a vector."""

from collections.abc import Callable

import numpy as np

from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.tiles import Tiling

BATCH = 64  # a multiple of every vector's lanes
_CALL_SECONDS = 5e-5  # what splitting a tile in two costs

# Takes queries, targets that are sorted longest first, and a mask of the pairs that are wanted.
PairFunction = Callable[[Encoded, Encoded, np.ndarray], np.ndarray]


def tiling_by_length(
    X: Encoded,
    Y: Encoded,
    values: PairFunction,
    speed: float,
    packed_lanes: int = 0,
    *,
    exact: bool = False,
) -> Tiling:
    """Tile a kernel that runs at `speed` cells a second.

    A batch costs as much as its longest sequence, so sorting by length keeps the lanes busy.
    A kernel that packs its targets end to end in `packed_lanes` lanes needs wide tiles instead.
    One that is `exact` gives the same bits whichever of a pair is the query.
    """
    orders = [np.argsort(-side.lengths, kind="stable") for side in (X, Y)]
    queries = X.take(orders[0])
    targets = queries if Y is X else Y.take(orders[1])
    n_swapped = 0 if Y is X else _count_to_swap(X, targets, packed_lanes or 8, speed, exact)

    def compute(rows: slice, columns: slice) -> np.ndarray:
        x = queries.between(rows.start, rows.stop)
        split = min(max(rows.start + 1 if Y is X else n_swapped, columns.start), columns.stop)
        left, right = targets.between(columns.start, split), targets.between(split, columns.stop)
        parts = []
        if len(left) and Y is X:
            parts.append(np.zeros((len(x), len(left)), np.int32))  # on or below the diagonal
        elif len(left):
            parts.append(values(left, x, np.ones((len(left), len(x)), bool)).T)
        if len(right):
            wanted = np.ones((len(x), len(right)), bool)
            if Y is X:
                wanted = np.triu(wanted, rows.start - split + 1)
            parts.append(values(x, right, wanted))
        return np.ascontiguousarray(np.hstack(parts) if len(parts) > 1 else parts[0])

    sizes = queries.lengths, targets.lengths
    height, step = 4096 if n_swapped == len(Y) else 256, 1 if packed_lanes else BATCH
    return Tiling(compute, sizes, speed, height, step, (orders[0], orders[1]), 32 * packed_lanes)


def _count_to_swap(X: Encoded, targets: Encoded, lanes: int, speed: float, exact: bool) -> int:
    """Count the longest targets that would leave lanes idle, and so had better be queries.

    Unless the kernel is `exact`, that ignores `X`, so that no value depends on the other queries.
    """
    uneven = max(1, lanes * X.lengths.max(initial=0) / max(1, len(X.codes))) if exact else 1
    kept = np.maximum(len(targets.codes) - targets.offsets, lanes * np.append(targets.lengths, 0))
    kept = kept + 1.5 * uneven * targets.offsets
    kept[0] -= exact * _CALL_SECONDS * speed / max(1, len(X.codes))
    return int(kept.argmin())
