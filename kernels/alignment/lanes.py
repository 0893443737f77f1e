"""Batches of sequences of like length, side by side in the lanes of a vector."""

from collections.abc import Callable

import numpy as np

from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.tiles import Tiling

BATCH = 64  # a multiple of every vector's lanes

# Takes queries, targets that are sorted longest first, and a mask of the pairs that are wanted.
PairFunction = Callable[[Encoded, Encoded, np.ndarray], np.ndarray]


def tiling_by_length(
    X: Encoded, Y: Encoded, values: PairFunction, speed: float, packed_lanes: int = 0
) -> Tiling:
    """Tile a kernel that puts its targets in lanes, at `speed` cells a second.

    A batch costs as much as its longest sequence, so sorting by length keeps the lanes busy.
    A kernel that packs its targets end to end in `packed_lanes` lanes needs wide tiles instead.
    """
    orders = [np.argsort(-side.lengths, kind="stable") for side in (X, Y)]
    queries = X.take(orders[0])
    targets = queries if Y is X else Y.take(orders[1])
    swap = 4 * len(Y) <= (packed_lanes or 16) and len(X) >= 256  # Y would leave most lanes empty

    def compute(rows: slice, columns: slice) -> np.ndarray:
        x, y = queries.between(rows.start, rows.stop), targets.between(columns.start, columns.stop)
        if swap:
            return np.ascontiguousarray(values(y, x, np.ones((len(y), len(x)), bool)).T)
        if Y is X and columns.start < rows.stop:
            return values(x, y, ~np.tri(len(x), len(y), rows.start - columns.start, bool))
        return values(x, y, np.ones((len(x), len(y)), bool))

    sizes = queries.lengths, targets.lengths
    height, step = 4096 if swap else 256, 1 if packed_lanes else BATCH
    return Tiling(compute, sizes, speed, height, step, (orders[0], orders[1]), 32 * packed_lanes)
