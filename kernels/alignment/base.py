"""What the kernels that score alignments share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from Bio.Align import Alignment, PairwiseAligner, substitution_matrices

from seqsvm.core.checks import check_number
from seqsvm.kernels.alignment.ladder import Ladder
from seqsvm.kernels.alignment.scoring import Scoring, load_matrix
from seqsvm.kernels.alphabets import Encoded
from seqsvm.kernels.sequence_kernel import StringKernel
from seqsvm.kernels.sequences import Sequences, encode_together


class AlignmentKernel(StringKernel):
    """A kernel with a substitution `matrix`, `gap_open` and `gap_extend`. It is indefinite."""

    matrix: Any
    gap_open: float
    gap_extend: float

    @abstractmethod
    def _ladder(self, scoring: Scoring) -> Ladder:
        """Return the ways to find this kernel's values."""

    @property
    def semidefinite(self) -> bool:
        return False

    def align(self, x: Any, y: Any) -> Alignment | None:
        """Return a best local alignment of two sequences under this scoring, if any scores."""
        pair = Sequences.of([x, y])
        fitted = self if self.__sklearn_is_fitted__() else self.fitted_between(pair, pair)
        encoded, _ = encode_together(fitted.alphabet_, pair, None)
        if not encoded.lengths.all():
            return None
        scores = self._scoring(encoded).scores
        aligner = PairwiseAligner(
            mode="local",
            substitution_matrix=substitution_matrices.Array(encoded.alphabet.letters, 2, scores),
            open_gap_score=-self.gap_open,
            extend_gap_score=-self.gap_extend,
        )
        return next(iter(aligner.align(encoded.text(0), encoded.text(1))), None)

    def paired(
        self, X: Sequences, Y: Sequences, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return a fitted kernel's unnormalised value for each `X[row]` and `Y[column]`."""
        return self._paired(*encode_together(self.alphabet_, X, Y), rows, columns)

    def _check_parameters(self) -> None:
        check_number("gap_open, a cost,", self.gap_open, "[0, inf)")
        check_number("gap_extend, a cost,", self.gap_extend, "[0, inf)")
        load_matrix(self.matrix, self.alphabet_)

    def _scoring(self, *sides: Encoded) -> Scoring:
        return Scoring.of(self.matrix, self.gap_open, self.gap_extend, *sides)

    def _self_similarities(self, X: Encoded) -> np.ndarray:
        return self._paired(X, X, np.arange(len(X)), np.arange(len(X)))

    def _paired(self, X: Encoded, Y: Encoded, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._ladder(self._scoring(X, Y)).paired(X, Y, rows, columns)
