"""K-mer kernels by comparing every window with every other.

The work grows with the product of the lengths but not with the mismatches allowed, so this suits
short sequences and many mismatches.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from seqsvm.core.parallel import run
from seqsvm.core.runs import ragged_range
from seqsvm.kernels.kmers.distances import (
    LANES,
    LONGEST_PIECE,
    Digits,
    Room,
    add_all_pairs,
    add_paired,
)
from seqsvm.kernels.kmers.weights import Weights
from seqsvm.kernels.kmers.windows import Pieces, Windows
from seqsvm.kernels.tiles import Tiling

LONGEST_WINDOW = 255  # a distance is a byte

_PER_DISTANCE, _PER_DIGIT = 5e-10, 5e-10  # rough seconds for a vector
_WORTH_COMPILING = 4e-3  # the least seconds that it must save, where spectra give the matrix
_PAIR_OVERHEAD = 4  # residues
_PIECES_AT_ONCE = 2**12

_digits = cache(Digits.of)


@dataclass(frozen=True)
class Comparisons:
    """The kernel with these `weights` between the sequences `X` and `Y`."""

    X: Windows
    Y: Windows
    weights: Weights

    @property
    def possible(self) -> bool:
        """Whether the letters fit the lanes, which those of some texts do not."""
        return self.Y.codes.dtype == np.uint8

    def tiling(self) -> Tiling:
        """Return how to compute the matrix."""
        return Tiling(
            self._tile,
            self._sizes,
            self._speed,
            height=64,
            column_step=LANES,
            least_width=4 * LANES,
        )

    def paired(self) -> np.ndarray:
        """Return the kernel between each sequence of `X` and the one at the same index of `Y`."""
        x, y = self.X.pieces(LONGEST_PIECE), _longest_first(self.Y)
        first, stop = (x.owners.searchsorted(y.owners, side) for side in ("left", "right"))
        columns, steps = ragged_range(stop - first)
        rows, digits = first[columns] + steps, _digits(self.weights)

        def add(start: int) -> np.ndarray:
            part, totals = slice(start, start + _PIECES_AT_ONCE), np.zeros(len(self.X))
            add_paired(x.take(rows[part]), y.take(columns[part]), digits, Room.of(digits), totals)
            return totals

        return sum(run(add, range(0, len(rows), _PIECES_AT_ONCE)), np.zeros(len(self.X)))

    def paired_seconds(self) -> float:
        """Estimate the time that `paired` takes."""
        return _WORTH_COMPILING + float(np.multiply(*self._sizes, dtype=float).sum()) / self._speed

    @property
    def _sizes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X.sizes + _PAIR_OVERHEAD, self.Y.sizes + _PAIR_OVERHEAD

    @property
    def _speed(self) -> float:
        return LANES / (_PER_DISTANCE + _PER_DIGIT * len(_digits(self.weights).tables))

    def _tile(self, rows: slice, columns: slice) -> np.ndarray:
        X, Y, digits = self.X[rows], self.Y[columns], _digits(self.weights)
        x, y = _longest_first(X), _longest_first(Y)
        turned = len(y.starts) < min(len(x.starts), LANES)  # too few columns to fill the lanes
        out = np.zeros((len(Y), len(X)) if turned else (len(X), len(Y)))
        add_all_pairs(*((y, x) if turned else (x, y)), digits, Room.of(digits), out)
        return np.ascontiguousarray(out.T) if turned else out


def _longest_first(X: Windows) -> Pieces:
    """Sort the pieces, so that those in one vector end together."""
    pieces = X.pieces(LONGEST_PIECE)
    return pieces.take(np.argsort(-pieces.counts, kind="stable"))
