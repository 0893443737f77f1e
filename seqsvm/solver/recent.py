"""The rows of a kernel on vectors that were used last."""

import numpy as np

from seqsvm.core.config import memory_budget
from seqsvm.core.jit import jit
from seqsvm.core.parallel import stop_if_cancelled
from seqsvm.core.simd import aligned_empty
from seqsvm.kernels.vectors.tiles import Rows, VectorTiles
from seqsvm.kernels.weighted_sums import read_only
from seqsvm.solver.rows import add_rows, padded_square

_KEPT_SHARE = 0.75  # of the budget
_KEPT_PER_WORK = 2**23  # bytes, for each multiplication in a value: cheap rows are soon redone
_ROWS_AT_ONCE = 512
_DEAR = 100  # multiplications in a value, from which it is quicker to read one than to redo it


class RecentRows:
    """As many rows as are worth their memory. A new one takes the place of the longest unused."""

    def __init__(self, tiles: VectorTiles, vectors: Rows) -> None:
        self._tiles, self._vectors, self._columns = tiles, vectors, tiles.columns(vectors)
        n, width = len(vectors.norms), len(self._columns.norms)
        room = int(min(_KEPT_SHARE * memory_budget(), _KEPT_PER_WORK * tiles.pair_work))
        capacity = max(1, min(room // (width * tiles.dtype.itemsize), n))
        self._kept = aligned_empty(capacity * width, tiles.dtype).reshape(capacity, width)
        self._slots = np.full(n + 1, -1)
        self._owners = np.full(capacity, n)  # past the last sample, for an empty slot
        self._last_use, self._clock = np.zeros(capacity, int), 0
        self._empty = np.arange(capacity)

    def padded_block(self, samples: np.ndarray) -> np.ndarray:
        """Return K[samples][:, samples] for `smo`, computing only what no kept row holds."""
        slots = (
            self._slots[samples] if self._tiles.pair_work >= _DEAR else np.full(len(samples), -1)
        )
        new, square = (slots < 0).nonzero()[0], padded_square(len(samples))
        fresh = self._tiles.matrix(self._vectors.take(samples[new]))
        _assemble(self._kept, slots, samples, new, fresh, square)
        return square

    def product(self, samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return weights @ K[samples] in float64."""
        out, step = np.zeros(len(self._vectors.norms)), min(len(self._kept), _ROWS_AT_ONCE)
        for start in range(0, len(samples), step):
            batch = slice(start, start + step)
            add_rows(read_only(self._kept), self._fetch(samples[batch]), weights[batch], out)
        return out

    def _fetch(self, samples: np.ndarray) -> np.ndarray:
        """Return where the rows of `samples` are kept, computing those that were not."""
        stop_if_cancelled()
        slots = self._slots[samples]
        self._clock += 1
        self._last_use[slots[slots >= 0]] = self._clock
        missing = np.array(sorted(set(samples[slots < 0].tolist())), np.intp)
        if count := len(missing):
            freed, self._empty = self._empty[:count], self._empty[count:]
            if len(freed) < count:
                freed = np.sort(self._last_use.argpartition(count - 1)[:count])
            self._slots[self._owners[freed]] = -1
            self._slots[missing], self._owners[freed] = freed, missing
            self._last_use[freed] = self._clock
            self._tiles.fill(self._vectors.take(missing), self._columns, self._kept, freed)
        return self._slots[samples]


@jit
def _assemble(
    kept: np.ndarray,
    slots: np.ndarray,
    samples: np.ndarray,
    new: np.ndarray,
    fresh: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill a block from the rows that have `slots`, and the `fresh` matrix of the `new` ones."""
    for i in range(len(samples)):
        if slots[i] >= 0:
            row = kept[slots[i]]
            for j in range(len(samples)):
                out[i, j] = row[np.uint64(samples[j])]
            for k in range(len(new)):
                out[np.uint64(new[k]), i] = out[i, np.uint64(new[k])]
    for k in range(len(new)):
        target = out[new[k]]
        for j in range(len(new)):
            target[np.uint64(new[j])] = fresh[k, j]
