"""Alphabets, and sequences encoded over them as small integers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.runs import offsets_of

DROPPED = 254  # the code of an alignment gap
ILLEGAL = 255


@dataclass(frozen=True)
class Alphabet:
    """The letters in the order of their codes. Those from `n_standard` on are ambiguous."""

    name: str
    letters: str
    n_standard: int

    @cached_property
    def code_of_byte(self) -> np.ndarray:
        """The code of each ASCII character, in a biological alphabet."""
        table = np.full(256, ILLEGAL, np.uint8)
        table[list(b"-.~")] = DROPPED
        table[list(b"Uu")] = self.letters.index("T")  # RNA; a protein's U is set below
        for letters in (self.letters, self.letters.lower()):
            table[list(letters.encode())] = range(len(letters))
        return table


PROTEIN = Alphabet("protein", "ACDEFGHIKLMNPQRSTVWY" + "BJOUXZ", 20)
DNA = Alphabet("dna", "ACGT" + "BDEFHIJKLMNOPQRSVWXYZ", 4)  # a base's complement is 3 - its code
BIOLOGICAL = {alphabet.name: alphabet for alphabet in (PROTEIN, DNA)}


@dataclass(frozen=True)
class Encoded:
    """Sequences end to end: number i is `codes[offsets[i] : offsets[i + 1]]`.

    The codes are uint8, or uint32 for text with more than 255 distinct characters.
    """

    codes: np.ndarray
    offsets: np.ndarray
    alphabet: Alphabet

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of residues in each sequence."""
        return self.offsets[1:] - self.offsets[:-1]

    def between(self, start: int, stop: int) -> Self:
        """Return a view of the sequences from `start` to `stop`."""
        offsets = self.offsets[start : stop + 1]
        return type(self)(self.codes[offsets[0] : offsets[-1]], offsets - offsets[0], self.alphabet)

    def take(self, indices: np.ndarray) -> Self:
        """Return the sequences at `indices`."""
        offsets = offsets_of(self.lengths[indices])
        codes = np.empty(offsets[-1], self.codes.dtype)
        _copy_runs(self.codes, self.offsets[indices], codes, offsets)
        return type(self)(codes, offsets, self.alphabet)

    def sum_over_residues(self, value_of_code: np.ndarray) -> np.ndarray:
        """Return each sequence's total of the values of its residues."""
        return _sum_runs(self.codes, self.offsets, np.array(value_of_code, float))

    def text(self, index: int) -> str:
        """Return one sequence as the kernels see it: in one case, with no gaps."""
        codes = self.codes[self.offsets[index] : self.offsets[index + 1]]
        return "".join(map(self.alphabet.letters.__getitem__, codes.tolist()))


@jit
def _copy_runs(
    source: np.ndarray, starts: np.ndarray, target: np.ndarray, offsets: np.ndarray
) -> None:
    for i in range(len(starts)):
        run, copy = source[starts[i] :], target[offsets[i] : offsets[i + 1]]
        for position in range(len(copy)):
            copy[position] = run[position]


@jit
def _sum_runs(codes: np.ndarray, offsets: np.ndarray, value_of_code: np.ndarray) -> np.ndarray:
    totals = np.empty(len(offsets) - 1)
    for i in range(len(totals)):
        total = 0.0
        for code in codes[offsets[i] : offsets[i + 1]]:
            total += value_of_code[code]
        totals[i] = total
    return totals
