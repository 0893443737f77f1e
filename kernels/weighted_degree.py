"""The weighted-degree kernel."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.core.jit import jit
from seqsvm.core.simd import (
    aligned_empty,
    doubled,
    lane_count,
    load_as,
    store,
    subtract_saturating,
    where,
)
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.sequence_kernel import StringKernel
from seqsvm.kernels.sequences import Sequences
from seqsvm.kernels.tiles import Tiling

_VECTORS_PER_SECOND = 1.5e9
_WRITING = 40  # what placing a value in the matrix costs, in positions compared


class WeightedDegree(StringKernel):
    """Equal k-mers at equal positions, for k = 1..degree (Raetsch and Sonnenburg, 2004).

    With d = `degree`, each counts 2(d - k + 1) / (d(d + 1)). It suits windows of one length that
    are centred on a site, such as a splice junction.

    Parameters
    ----------
    degree : int, default=8
        The longest k-mer. One that holds an ambiguous letter is skipped.
    normalize : bool, default=True
        Divide by sqrt(K(x, x) K(y, y)).
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Examples
    --------
    >>> WeightedDegree(degree=2, normalize=False)(["ACGT"], ["ACTG"]) * 3  # 2 A + 2 C + AC
    array([[5.]])
    """

    def __init__(self, degree: int = 8, *, normalize: bool = True, alphabet: str = "auto") -> None:
        self.degree = degree
        self.normalize = normalize
        self.alphabet = alphabet

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self.prepare(X)
        super().fit(X)._check_lengths(X, X)
        return self

    def gram(
        self, X: Sequences, Y: Sequences | None = None, dtype: DTypeLike = np.float64
    ) -> np.ndarray:
        for side in [X] if Y is None else [Y, X]:
            self._check_lengths(side, Y or X)
        return super().gram(X, Y, dtype)

    def _check_parameters(self) -> None:
        check_integer("degree", self.degree, high=10**6)

    def _check_lengths(self, X: Sequences, reference: Sequences) -> None:
        lengths = X.encode(self.alphabet_).lengths
        usual = np.bincount(reference.encode(self.alphabet_).lengths, minlength=1).argmax()
        for index in np.flatnonzero(lengths != usual)[:1]:
            raise SeqsvmError(
                f"{X.describe(index)} has {lengths[index]:,} residues, not counting gaps, but the "
                f"others have {usual:,}. The weighted-degree kernel compares positions: cut all "
                "the sequences to one length, or choose another kernel."
            )

    @property
    def _heaviest(self) -> int:
        """The most that a position can add, in units in which a k-mer weighs d - k + 1."""
        return int(self.degree) * (int(self.degree) + 1) // 2

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        length, n_standard = int((Y or X).lengths.max(initial=0)), Y.alphabet.n_standard
        largest = max(length * self._heaviest, self.degree, n_standard + 1, 2**8)
        lane = np.min_scalar_type(largest)
        width = 2 * lane_count(lane)
        # The two sides get different codes for an ambiguous letter, so it matches nothing.
        queries = np.minimum(X.codes, n_standard, dtype=lane).reshape(len(X), length)
        letters = np.where(Y.codes < n_standard, Y.codes, lane.type(n_standard + 1))
        targets = _in_lanes(letters.astype(lane, copy=False).reshape(len(Y), length), width)

        def compute(rows: slice, columns: slice) -> np.ndarray:
            tile = np.empty((rows.stop - rows.start, columns.stop - columns.start))
            batches, totals = targets[columns.start // width :], aligned_empty(width, lane)
            _compare(queries[rows], batches, int(self.degree), 1 / self._heaviest, totals, tile)
            return tile

        speed = _VECTORS_PER_SECOND * lane_count(lane) / (length + _WRITING)
        return Tiling(compute, (np.zeros(len(X)), np.zeros(len(Y))), speed, column_step=width)

    def _self_similarities(self, X: Encoded) -> np.ndarray:
        standard = X.codes < X.alphabet.n_standard
        return _own_totals(standard, X.offsets, int(self.degree)) * (1 / self._heaviest)


def _in_lanes(letters: np.ndarray, width: int) -> np.ndarray:
    """Rearrange sequences x positions as batches x positions x lanes."""
    n_batches, length = -(-len(letters) // width), letters.shape[1]
    padded = np.pad(letters, ((0, n_batches * width - len(letters)), (0, 0)))
    batches = aligned_empty(padded.size, letters.dtype).reshape(n_batches, length, width)
    batches[:] = padded.reshape(n_batches, width, length).transpose(0, 2, 1)
    return batches


@jit
def _compare(
    queries: np.ndarray,
    targets: np.ndarray,
    degree: int,
    unit: float,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walk each query beside a batch of targets, at a cost that does not depend on the degree.

    After a run of r matches, the k-mers that end here weigh d + (d - 1) + ... + (d - r + 1).
    `ending` is that sum, and `longer` is its next term.
    """
    _, length, width = targets.shape
    for first in range(0, out.shape[1], width):
        for i in range(len(queries)):
            total = ending = doubled(totals)
            longer = total + degree
            for position in range(length):
                letters = load_as(total, targets, first * length + position * width)
                equal = letters == queries[i, position]
                ending = where(equal, ending + longer, 0)
                longer = where(equal, subtract_saturating(longer, 1), degree)
                total += ending
            store(totals, 0, total)
            row = out[i, first : first + width]
            for lane in range(len(row)):
                row[lane] = totals[lane] * unit


@jit
def _own_totals(standard: np.ndarray, offsets: np.ndarray, degree: int) -> np.ndarray:
    totals = np.empty(len(offsets) - 1, np.int64)
    for i in range(len(totals)):
        total = run = 0
        for is_standard in standard[offsets[i] : offsets[i + 1]]:
            run = min(run + 1, degree) if is_standard else 0
            total += run * (2 * degree - run + 1) // 2
        totals[i] = total
    return totals
