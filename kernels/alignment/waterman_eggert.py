"""The sum of several local alignments, which sees repeats and shuffled domains."""

from typing import Any, NamedTuple

import numpy as np

from seqsvm.core.checks import check_integer
from seqsvm.core.simd import lane_count
from seqsvm.kernels.alignment.base import AlignmentKernel
from seqsvm.kernels.alignment.declumping import Rule, disjoint_scores
from seqsvm.kernels.alignment.ladder import Found, Ladder, Pairs
from seqsvm.kernels.alignment.packing import padded_table
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.lanes import tiling_by_length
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
        values = self._ladder(self._scoring(X, Y)).matrix
        return tiling_by_length(X, Y, values, speed=1e10 / self.n_alignments, exact=True)

    def _ladder(self, scoring: Scoring) -> Ladder:
        factor = scoring.denominator
        scaled = scoring.times(factor).rounded() if factor else scoring
        ranges = {np.int16: _INT16_RANGE} if factor and scaled.magnitude < 1000 else {}
        ways = [
            _Sums(scaled, factor or 1, self.n_alignments, dtype, limit)
            for dtype, limit in (ranges | {np.float64: np.inf}).items()
        ]
        return Ladder([ways[0].for_all], [way.for_pairs for way in ways])


class _Sums(NamedTuple):
    scoring: Scoring
    factor: int
    n_alignments: int
    dtype: type
    limit: float

    def for_all(self, queries: Encoded, targets: Encoded, wanted: object = None) -> Found:
        scoring, limit, width = self.scoring, self.limit, lane_count(self.dtype)
        rule = Rule(*np.array([scoring.gap_open, scoring.gap_extend, -limit], self.dtype))
        table = padded_table(scoring.scores, -limit, self.dtype)
        scores = np.full((len(queries), len(targets), self.n_alignments), np.inf)
        for at in range(0, len(targets), width):
            batch = targets.between(at, at + width)
            if batch.lengths.max() < limit:  # columns are counted in the lanes too
                found = disjoint_scores(rule, table, self.n_alignments, queries, batch)
                scores[:, at : at + width] = found
        return scores.sum(axis=2) / self.factor, scores[..., 0] >= limit - scoring.magnitude

    def for_pairs(self, queries: Encoded, targets: Encoded, pairs: Pairs) -> Found:
        rows, starts = np.unique(pairs[0], return_index=True)
        found = [
            self.for_all(queries.between(row, row + 1), targets.take(columns))
            for row, columns in zip(rows, np.split(pairs[1], starts[1:]), strict=True)
        ]
        values, failed = (np.hstack(parts)[0] for parts in zip(*found, strict=True))
        return values, failed
