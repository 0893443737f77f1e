"""How alike sequences are, by exact local alignment, whatever kernel a model uses."""

import numpy as np
from Bio.Seq import reverse_complement

from seqsvm.core.parallel import run
from seqsvm.kernels.alignment.local import SmithWaterman
from seqsvm.kernels.alignment.precision import best_score_attempts, pair_values
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.sequences import Sequences, encode_together

# Gap costs, and the lambda and K of chance scores. With a match worth 5, gaps as cheap as a
# protein's would let unrelated DNA align from end to end.
_SETTINGS = {
    "protein": (11, 1, 0.243, 0.024),
    "dna": (16, 4, 0.17, 0.08),
    "text": (16, 4, 0.17, 0.08),
}
_PAIRS_PER_TASK = 1024


class Aligner:
    """Smith-Waterman scores in one alphabet. For DNA, the better strand counts."""

    def __init__(self, alphabet: str) -> None:
        self.alphabet = alphabet
        gap_open, gap_extend, self._scale, self._constant = _SETTINGS[alphabet]
        kernel = SmithWaterman("auto", gap_open, gap_extend, normalize=False, alphabet=alphabet)
        self.kernel = kernel.fit([])

    def cells(self, X: Sequences, Y: Sequences) -> float:
        """Return the work of aligning all of `X` with all of `Y`."""
        first, second = (float(sum(map(len, side))) for side in (X, Y))
        return first * second * (2 if self.alphabet == "dna" else 1)

    def scores(self, X: Sequences, Y: Sequences | None = None) -> np.ndarray:
        """Return the float32 matrix of `X` against `Y`, or against itself."""
        matrix = self.kernel.gram(X, Y, np.float32)
        if self.alphabet == "dna":
            other = self.kernel.gram(_other_strand(X), X if Y is None else Y, np.float32)
            np.maximum(matrix, other, out=matrix)
        return matrix

    def paired(
        self, X: Sequences, Y: Sequences, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the score of each pair. `rows` must be sorted."""
        strands = [X, _other_strand(X)] if self.alphabet == "dna" else [X]
        return np.max([self._paired(strand, Y, rows, columns) for strand in strands], axis=0)

    def norms(self, X: Sequences) -> np.ndarray:
        """Return the root of each self-score. Dividing by two of them gives a similarity."""
        return np.sqrt(np.maximum(self.kernel.self_similarities(X), 1))

    def chance_scores(self, cells: np.ndarray, expected: float) -> np.ndarray:
        """Return the scores that unrelated sequences reach `expected` times in so many `cells`."""
        return np.log1p(self._constant / expected * cells) / self._scale

    def _paired(
        self, X: Sequences, Y: Sequences, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        x, y = encode_together(self.alphabet, X, Y)
        attempts = best_score_attempts(
            Scoring.of("auto", self.kernel.gap_open, self.kernel.gap_extend, x, y)
        )
        order = np.lexsort((-y.lengths[columns], rows))

        def align(start: int) -> np.ndarray:
            part = order[start : start + _PAIRS_PER_TASK]
            return pair_values(attempts, x, y, (rows[part], columns[part]))

        scores = np.empty(len(rows))
        scores[order] = np.concatenate([[], *run(align, range(0, len(rows), _PAIRS_PER_TASK))])
        return scores


def _other_strand(X: Sequences) -> Sequences:
    return Sequences([reverse_complement(text.replace("*", "")) for text in X])
