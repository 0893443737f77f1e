"""Substitution scores and gap costs, over the codes of an alphabet."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, Self

import numpy as np
from Bio.Align import substitution_matrices

from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.kernels.alphabets import Alphabet, Encoded

_DEFAULT_MATRIX = {"protein": "BLOSUM62", "dna": "NUC.4.4"}
_TEXT_MATCH, _TEXT_MISMATCH = 5.0, -4.0  # as in NUC.4.4, which suits the default gap costs

# The letters to try, in order, for one that a matrix lacks. "" is for all the others.
_STAND_INS = {
    "protein": {"U": "CX", "O": "KX", "": "X"},
    "dna": {"T": "UN", "": "N"},
    "text": {"": ""},
}


@dataclass(frozen=True)
class Scoring:
    """`scores[a, b]` aligns codes a and b. A gap of n costs `gap_open + (n - 1) * gap_extend`."""

    scores: np.ndarray
    gap_open: float
    gap_extend: float

    @staticmethod
    def of(matrix: Any, gap_open: float, gap_extend: float, *sides: Encoded) -> "Scoring":
        """Return the scoring of encoded sequences, refusing letters that `matrix` cannot score."""
        alphabet = sides[0].alphabet
        build = _named_scoring if isinstance(matrix, str) else _scoring
        scoring, unscored = build(matrix, alphabet, float(gap_open), float(gap_extend))
        missing = [code for code in unscored if any(code in side.codes for side in sides)]
        if missing:
            raise SeqsvmError(
                "The substitution matrix has no scores for "
                f"{preview(alphabet.letters[code] for code in missing)}, nor for an unknown "
                f"residue. Give a matrix that covers these {alphabet.name} sequences."
            )
        return scoring

    @cached_property
    def denominator(self) -> int | None:
        """The least factor that makes all scores and costs whole, as 2 does for 10 and 0.5."""
        numbers = np.append(np.unique(self.scores), [self.gap_open, self.gap_extend])
        for factor in (1, 2, 4, 5, 10, 20, 100):
            if (np.round(numbers * factor) / factor == numbers).all():
                return factor
        return None

    def times(self, factor: float) -> Self:
        """Return this scoring in other units."""
        return type(self)(self.scores * factor, self.gap_open * factor, self.gap_extend * factor)

    def rounded(self) -> Self:
        """Return this scoring in whole numbers."""
        return type(self)(self.scores.round(), round(self.gap_open), round(self.gap_extend))

    @cached_property
    def magnitude(self) -> float:
        """The largest score or cost, whatever its sign."""
        return max(float(np.abs(self.scores).max(initial=0)), self.gap_open, self.gap_extend)

    @cached_property
    def self_aligning(self) -> np.ndarray:
        """Mark letters such that a sequence of them aligns best with itself end to end."""
        own = self.scores.diagonal()
        gains = (2 * self.scores > np.add.outer(own, own)) & (own > 0)
        return (own > 0) & ~(gains & (own >= own[:, None])).any(axis=1)


def load_matrix(matrix: Any, alphabet: str) -> Any:
    """Return the Biopython matrix that `matrix` means, or `None` for plain text's default."""
    if isinstance(matrix, str):
        name = _DEFAULT_MATRIX.get(alphabet) if matrix == "auto" else matrix.upper()
        return name and _named_matrix(name)
    if not isinstance(matrix, substitution_matrices.Array) or matrix.ndim != 2:
        raise SeqsvmError(
            "matrix must be a name such as 'BLOSUM62', or a two-dimensional array from "
            f"Bio.Align.substitution_matrices, not {matrix!r:.40}."
        )
    values = np.asarray(matrix)
    if not np.isfinite(values).all() or (values != values.T).any():
        raise SeqsvmError("A kernel's substitution matrix must be finite and symmetric.")
    return matrix


@cache
def _named_matrix(name: str) -> Any:
    known = substitution_matrices.load()
    if name not in known:
        raise unknown_name("substitution matrix", name, known)
    return substitution_matrices.load(name)


def _scoring(
    matrix: Any, alphabet: Alphabet, gap_open: float, gap_extend: float
) -> tuple[Scoring, list[int]]:
    """Return the scoring by `alphabet`'s codes, and the codes that `matrix` cannot score."""
    matrix = load_matrix(matrix, alphabet.name)
    if matrix is None:
        scores = np.where(np.eye(len(alphabet.letters), dtype=bool), _TEXT_MATCH, _TEXT_MISMATCH)
        return Scoring(scores, gap_open, gap_extend), []
    fold = str if alphabet.name == "text" else str.upper
    row_of = {fold(letter): row for row, letter in enumerate(matrix.alphabet)}
    stand_ins = _STAND_INS[alphabet.name]
    rows = [
        next((row_of[x] for x in letter + stand_ins.get(letter, stand_ins[""]) if x in row_of), -1)
        for letter in alphabet.letters
    ]
    scores = np.pad(np.asarray(matrix, float), (0, 1))[np.ix_(rows, rows)]
    return Scoring(scores, gap_open, gap_extend), [c for c, row in enumerate(rows) if row < 0]


_named_scoring = lru_cache(maxsize=8)(_scoring)
