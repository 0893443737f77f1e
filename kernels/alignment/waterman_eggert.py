"""The sum of several local alignments, which sees repeats and shuffled domains."""

from functools import partial
from typing import Any

import numpy as np

from seqsvm.core.checks import check_integer
from seqsvm.core.simd import lane_count
from seqsvm.kernels.alignment.base import AlignmentKernel
from seqsvm.kernels.alignment.declumping import Rule, disjoint_scores
from seqsvm.kernels.alignment.lanes import tiling_by_length
from seqsvm.kernels.alignment.precision import Attempt, matrix_values, own_values
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alignment.walk import Pairs, jobs_of, padded_table
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.tiles import Tiling

_INT16_RANGE = 2**14  # half of it, which leaves room for the score of a forbidden pair


class WatermanEggert(AlignmentKernel):
    """The summed scores of the best local alignments that share no aligned pair.

    Each alignment is the best that avoids the pairs of those before it (Waterman and Eggert 1987).
    Equal alignments are chosen between by a fixed rule, the same for K(x, y) and K(y, x).

    Parameters
    ----------
    n_alignments : int, default=3
        With 1, this is `SmithWaterman`.
    matrix, gap_open, gap_extend, normalize, alphabet
        As for `SmithWaterman`.

    Examples
    --------
    >>> WatermanEggert(2, normalize=False)(["WWPPPPPPCC"], ["CCGWW"])  # WW: 22, CC: 18
    array([[40.]])
    """

    def __init__(
        self,
        n_alignments: int = 3,
        matrix: Any = "auto",
        gap_open: float = 11,
        gap_extend: float = 1,
        *,
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.n_alignments = n_alignments
        self.matrix = matrix
        self.gap_open = gap_open
        self.gap_extend = gap_extend
        self.normalize = normalize
        self.alphabet = alphabet

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_alignments", self.n_alignments, high=1000)

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        values = partial(matrix_values, self._attempts(self._scoring(X, Y)))
        return tiling_by_length(X, Y, values, speed=1e10 / self.n_alignments, exact=True)

    def _align_each_with_itself(self, X: Encoded, scoring: Scoring) -> np.ndarray:
        return own_values(self._attempts(scoring), X)

    def _attempts(self, scoring: Scoring) -> list[Attempt]:
        factor = scoring.denominator
        scaled = scoring.times(factor).rounded() if factor else scoring
        ranges = {np.int16: _INT16_RANGE} if factor and scaled.magnitude < 1000 else {}
        return [
            partial(_sums, scaled, factor or 1, self.n_alignments, dtype, limit)
            for dtype, limit in (ranges | {np.float64: np.inf}).items()
        ]


def _sums(
    scoring: Scoring,
    factor: int,
    count: int,
    dtype: type,
    limit: float,
    queries: Encoded,
    targets: Encoded,
    pairs: Pairs,
) -> tuple[np.ndarray, np.ndarray]:
    rule = Rule(*np.array([scoring.gap_open, scoring.gap_extend, -limit], dtype))
    table, width = padded_table(scoring.scores, -limit, dtype), lane_count(dtype)
    jobs, chosen = jobs_of(pairs, len(queries), len(targets))
    found = []
    for first, stop, start, end in jobs:
        these = queries.between(first, stop)
        batches = [targets.take(chosen[at:end][:width]) for at in range(start, end, width)]
        scores = [
            disjoint_scores(rule, table, count, these, batch)
            if batch.lengths.max() < limit  # columns are counted in the lanes too
            else np.full((len(these), len(batch), count), np.inf)
            for batch in batches
        ]
        found.append(np.hstack(scores).reshape(-1, count))
    every = np.vstack(found)
    return every.sum(axis=1) / factor, every[:, 0] >= limit - scoring.magnitude
