"""The best local alignment, and the sum over all of them."""

from typing import Any

import numpy as np

from seqsvm.core.checks import check_number
from seqsvm.core.simd import lane_count
from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alignment.base import AlignmentKernel
from seqsvm.kernels.alignment.ladder import Ladder
from seqsvm.kernels.alignment.precision import best_scores, log_sums
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.lanes import tiling_by_length
from seqsvm.kernels.tiles import Tiling


class SmithWaterman(AlignmentKernel):
    """The score of the best local alignment (Smith and Waterman 1981).

    Parameters
    ----------
    matrix : str or Bio.Align.substitution_matrices.Array, default="auto"
        Substitution scores. "auto" is BLOSUM62 for proteins, NUC.4.4 for nucleotides, and for
        text 5 for equal characters and -4 for others. Where the matrix lacks a letter, U scores
        as C, O as K, and any other as X (N in DNA).
    gap_open, gap_extend : float, default=11 and 1
        A gap of length n costs `gap_open + (n - 1) * gap_extend`.
    normalize : bool, default=True
        Divide by the geometric mean of the two sequences' scores against themselves.
    alphabet : {"auto", "protein", "dna", "text"}, default="auto"

    Examples
    --------
    >>> SmithWaterman(normalize=False)(["HEAGAWGHEE"], ["PAWHEAE"])
    array([[17.]])
    """

    def __init__(
        self,
        matrix: Any = "auto",
        gap_open: float = 11,
        gap_extend: float = 1,
        *,
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.matrix = matrix
        self.gap_open = gap_open
        self.gap_extend = gap_extend
        self.normalize = normalize
        self.alphabet = alphabet

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        values = self._ladder(self._scoring(X, Y)).matrix
        return tiling_by_length(X, Y, values, *gpu.pace(X, 8e10, lane_count(np.int8)), exact=True)

    def _ladder(self, scoring: Scoring) -> Ladder:
        return best_scores(scoring)

    def _self_similarities(self, X: Encoded) -> np.ndarray:
        scoring = self._scoring(X)
        scores = X.sum_over_residues(scoring.scores.diagonal())
        unusual = np.flatnonzero(X.sum_over_residues(~scoring.self_aligning))
        if len(unusual):
            scores[unusual] = self._paired(X, X, unusual, unusual)
        return scores


class LocalAlignment(AlignmentKernel):
    """A soft maximum over all local alignments (Saigo, Vert, Ueda and Akutsu 2004).

    The value is ln(K) / beta, where K sums exp(beta x score) over every increasing list of aligned
    pairs, the empty one too. It is exact to about one part in a million.

    Parameters
    ----------
    beta : float, default=0.5
        The larger it is, the nearer the value comes to the Smith-Waterman score.
    matrix, gap_open, gap_extend, normalize, alphabet
        As for `SmithWaterman`.
    """

    def __init__(
        self,
        beta: float = 0.5,
        matrix: Any = "auto",
        gap_open: float = 11,
        gap_extend: float = 1,
        *,
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.beta = beta
        self.matrix = matrix
        self.gap_open = gap_open
        self.gap_extend = gap_extend
        self.normalize = normalize
        self.alphabet = alphabet

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("beta", self.beta)

    def _tiling(self, X: Encoded, Y: Encoded) -> Tiling:
        values = self._ladder(self._scoring(X, Y)).matrix
        return tiling_by_length(X, Y, values, *gpu.pace(X, 2e10, lane_count(np.float32)))

    def _ladder(self, scoring: Scoring) -> Ladder:
        return log_sums(scoring, self.beta)
