"""How alike sequences are, by exact local alignment, whatever kernel a model uses."""

import numpy as np
from Bio.Seq import reverse_complement

from seqsvm.kernels.alignment.local import SmithWaterman
from seqsvm.kernels.sequences import Sequences

# Gap costs, and the lambda and K of chance scores. With a match worth 5, gaps as cheap as a
# protein's would let unrelated DNA align from end to end.
_SETTINGS = {
    "protein": (11, 1, 0.243, 0.024),
    "dna": (16, 4, 0.17, 0.08),
    "text": (16, 4, 0.17, 0.08),
}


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
        """Return the score of each pair."""
        strands = [X, _other_strand(X)] if self.alphabet == "dna" else [X]
        return np.max([self.kernel.paired(strand, Y, rows, columns) for strand in strands], axis=0)

    def norms(self, X: Sequences) -> np.ndarray:
        """Return the root of each self-score. Dividing by two of them gives a similarity."""
        return np.sqrt(np.maximum(self.kernel.self_similarities(X), 1))

    def chance_scores(self, cells: np.ndarray, expected: float) -> np.ndarray:
        """Return the scores that unrelated sequences reach `expected` times in so many `cells`."""
        return np.log1p(self._constant / expected * cells) / self._scale


def _other_strand(X: Sequences) -> Sequences:
    return Sequences([reverse_complement(text.replace("*", "")) for text in X])
