"""The windows of encoded sequences, and numbers for the words that they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.simd import VECTOR_BYTES, lanes, load_as, splat, store, where
from seqsvm.kernels.alphabets import Encoded

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplier, which spreads keys over slots


@dataclass(frozen=True)
class Windows:
    """The stretches of `length` residues in some sequences, each known by where it starts.

    Attributes
    ----------
    codes
        The residues end to end, and then padding.
    valid
        1 where a window starts that lies inside its sequence and holds only standard letters.
    offsets
        The windows from `offsets[i]` to `offsets[i + 1]` are summed as sequence i.
    """

    codes: np.ndarray
    valid: np.ndarray
    offsets: np.ndarray
    length: int
    n_letters: int

    @classmethod
    def of(cls, X: Encoded, length: int, *, both_strands: bool = False) -> Self:
        """Find the windows of `X`, and if asked those of each reverse complement."""
        codes = np.concatenate((X.codes, np.zeros(length + VECTOR_BYTES, X.codes.dtype)))
        offsets = ends = X.offsets
        if both_strands:
            codes, offsets = np.tile(codes, 2), 2 * offsets
            _write_both_strands(X.codes, X.offsets, codes)
            ends = np.append(0, np.cumsum(np.repeat(X.lengths, 2)))
        ambiguous = np.flatnonzero(codes[: offsets[-1]] >= X.alphabet.n_standard)
        valid = np.ones(len(codes), np.uint8)
        _clear_before(valid, ends, length - 1)
        _clear_before(valid, ambiguous + 1, length)
        return cls(codes, valid, offsets, length, max(X.alphabet.n_standard, 2))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice) -> Self:
        offsets = self.offsets[rows.start : rows.stop + 1]
        start = offsets[0]
        return replace(
            self, codes=self.codes[start:], valid=self.valid[start:], offsets=offsets - start
        )

    @property
    def n_residues(self) -> int:
        """The number of places where a window, valid or not, starts."""
        return int(self.offsets[-1])

    @property
    def sizes(self) -> np.ndarray:
        """The number of residues in each sequence."""
        return self.offsets[1:] - self.offsets[:-1]

    def apart(self) -> Self:
        """Return the same windows, each as a sequence of its own."""
        return replace(self, offsets=np.arange(self.n_residues + 1))


def batches(offsets: np.ndarray, residues: float, most: int = 2**16) -> list[slice]:
    """Cut sequences into runs of about so many `residues`, and of at `most` so many sequences."""
    n = len(offsets) - 1
    if offsets[-1] <= residues and n <= most:
        return [slice(0, n)]
    cuts = offsets.searchsorted(np.arange(residues, offsets[-1], residues))
    return [slice(*run) for run in pairwise(np.union1d(cuts, [*range(0, n, most), n]).tolist())]


def lists_every_word(Y: Windows, n_positions: int) -> bool:
    """Tell whether so few words are possible that each can have a place, seen in `Y` or not."""
    return Y.n_letters**n_positions <= 2 * Y.n_residues + 2**14


class Vocabulary:
    """Numbers for words, a word being the letters at some `positions` of a window.

    Each possible word is read as a number in base `n_letters`. The number `size` is for no word.
    """

    def __init__(self, n_letters: int, positions: Sequence[int]) -> None:
        self._positions = np.array(positions, np.int64)
        self._base = n_letters
        self.size = n_letters ** len(positions)

    def numbers(self, X: Windows) -> np.ndarray:
        """Return the number of the word in each window."""
        return self._keys(X, np.uint32, self.size)

    def _keys(self, X: Windows, dtype: type, blank: int) -> np.ndarray:
        keys = np.empty(X.n_residues + VECTOR_BYTES, dtype)
        _read_words(X.codes, X.valid, X.n_residues, self._positions, self._base, blank, keys)
        return keys[: X.n_residues]


class SeenVocabulary(Vocabulary):
    """Numbers for only the words of `Y`, found through a hash table.

    Words too long for their 64-bit keys are compared letter by letter, so that any is exact.
    """

    def __init__(self, Y: Windows, positions: Sequence[int]) -> None:
        super().__init__(Y.n_letters | 1, positions)  # an even base would shift early letters out
        self._compared = self._positions[: 0 if self.size <= 2**64 else None]
        self._slots = np.zeros(2 << Y.n_residues.bit_length(), np.uint32)
        self._source = Y
        self._seen = Y.codes, self._keys(Y, np.uint64, 0), np.empty(Y.n_residues, np.uint32)
        self.size = self._look_up(Y, *self._seen[1:], add=True)
        self._seen[2][Y.valid[: Y.n_residues] == 0] = self.size

    def numbers(self, X: Windows) -> np.ndarray:
        if X is self._source:
            return self._seen[2]
        numbers = np.full(X.n_residues, self.size, np.uint32)
        self._look_up(X, self._keys(X, np.uint64, 0), numbers, add=False)
        return numbers

    def _look_up(self, X: Windows, keys: np.ndarray, numbers: np.ndarray, *, add: bool) -> int:
        shift = 65 - len(self._slots).bit_length()
        table = self._slots, shift, self._compared, *self._seen
        return _find_words(*table, X.codes, keys, numbers, X.valid, add)


def vocabulary_of(Y: Windows, positions: Sequence[int]) -> Vocabulary:
    """Return the quicker vocabulary that holds the words of `Y`."""
    if lists_every_word(Y, len(positions)):
        return Vocabulary(Y.n_letters, positions)
    return SeenVocabulary(Y, positions)


@jit
def _write_both_strands(codes: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(offsets) - 1):
        strand, both = codes[offsets[i] : offsets[i + 1]], out[2 * offsets[i] : 2 * offsets[i + 1]]
        for position in range(len(strand)):
            both[position] = strand[position]
            both[-1 - position] = strand[position] ^ 3  # an ambiguous letter stays one


@jit
def _clear_before(valid: np.ndarray, ends: np.ndarray, span: int) -> None:
    cleared = 0
    for end in ends:
        for position in range(max(cleared, end - span), end):
            valid[position] = 0
        cleared = end


@jit
def _read_words(
    codes: np.ndarray,
    valid: np.ndarray,
    count: int,
    positions: np.ndarray,
    base: int,
    blank: int,
    keys: np.ndarray,
) -> None:
    for start in range(0, count, lanes(keys)):
        key = splat(keys, 0)
        for position in positions:
            key = key * base + load_as(keys, codes, start + position)
        store(keys, start, where(load_as(keys, valid, start) != 0, key, blank))


@jit
def _find_words(
    slots: np.ndarray,
    shift: int,
    compared: np.ndarray,
    seen_codes: np.ndarray,
    seen_keys: np.ndarray,
    seen_numbers: np.ndarray,
    codes: np.ndarray,
    keys: np.ndarray,
    numbers: np.ndarray,
    valid: np.ndarray,
    add: bool,
) -> int:
    """Give `numbers` to the words found, or added, and return how many were added.

    A slot holds 1 + the start of the first seen window with its word, or 0 when it is free.
    """
    added, one, last = 0, np.uint64(1), np.uint64(len(slots) - 1)
    for start in range(len(keys)):
        if not valid[start]:
            continue
        slot = (keys[start] * _GOLDEN) >> np.uint64(shift)
        while slots[slot]:
            first = slots[slot] - one
            same = seen_keys[first] == keys[start]
            if same:
                for position in compared:
                    same &= seen_codes[np.int64(first) + position] == codes[start + position]
            if same:
                numbers[start] = seen_numbers[first]
                break
            slot = (slot + one) & last
        else:
            if add:
                slots[slot], numbers[start] = start + 1, added
                added += 1
    return added
