"""Numbers for the words that windows hold, at any length."""

from collections.abc import Sequence

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.simd import VECTOR_BYTES, lanes, load_as, splat, store, where
from seqsvm.kernels.kmers.windows import Windows

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplier, which spreads keys over slots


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
        keys: np.ndarray = np.empty(X.n_residues + VECTOR_BYTES, dtype)
        _read_words(X.codes, X.valid, X.n_residues, self._positions, self._base, blank, keys)
        return keys[: X.n_residues]


class SeenVocabulary(Vocabulary):
    """Numbers for only the words of `Y`, found through a hash table.

    Words too long for their 64-bit keys are compared letter by letter, so that any is exact.
    """

    def __init__(self, Y: Windows, positions: Sequence[int]) -> None:
        super().__init__(Y.n_letters | 1, positions)  # an even base would shift early letters out
        self._compared = self._positions[: 0 if self.size <= 2**64 else None]
        self._slots = np.zeros(4 << Y.n_residues.bit_length(), np.uint32)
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
