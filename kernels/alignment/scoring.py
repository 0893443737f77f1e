"""Substitution scores and gap costs, over the codes of an alphabet."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, Self

import numpy as np
from Bio.Align import substitution_matrices

from seqsvm.core.errors import SeqsvmError, preview, unknown_name
from seqsvm.kernels.alphabets import Alphabet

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

    @classmethod
    def of(cls, matrix: Any, gap_open: float, gap_extend: float, *sides: Any) -> Self:
        """Return the scoring of encoded sequences, refusing letters that `matrix` cannot score."""
        alphabet = sides[0].alphabet
        scores = (_named_scores if isinstance(matrix, str) else _scores)(matrix, alphabet)
        unscored = np.isnan(scores.diagonal())
        if unscored.any():
            used = sum(np.bincount(side.codes, minlength=len(scores)) for side in sides) > 0
            if missing := [alphabet.letters[code] for code in np.flatnonzero(used & unscored)]:
                raise SeqsvmError(
                    f"The substitution matrix has no scores for {preview(missing)}, nor for an "
                    f"unknown residue. Give a matrix that covers these {alphabet.name} sequences."
                )
        return cls(np.nan_to_num(scores), float(gap_open), float(gap_extend))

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


def _scores(matrix: Any, alphabet: Alphabet) -> np.ndarray:
    """Return the matrix by `alphabet`'s codes, with NaN for letters that it cannot score."""
    matrix = load_matrix(matrix, alphabet.name)
    if matrix is None:
        return np.where(np.eye(len(alphabet.letters), dtype=bool), _TEXT_MATCH, _TEXT_MISMATCH)
    fold = str if alphabet.name == "text" else str.upper
    row_of = {fold(letter): row for row, letter in enumerate(matrix.alphabet)}
    stand_ins = _STAND_INS[alphabet.name]
    rows = [
        next((row_of[x] for x in letter + stand_ins.get(letter, stand_ins[""]) if x in row_of), -1)
        for letter in alphabet.letters
    ]
    values = np.full((len(row_of) + 1,) * 2, np.nan)
    values[:-1, :-1] = np.asarray(matrix)
    return values[np.ix_(rows, rows)]


_named_scores = lru_cache(maxsize=8)(_scores)
