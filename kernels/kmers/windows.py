"""The windows of encoded sequences: every stretch of a fixed number of residues."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from seqsvm.core.jit import jit
from seqsvm.core.parallel import run
from seqsvm.core.runs import batches, offsets_of, ragged_range
from seqsvm.core.simd import VECTOR_BYTES
from seqsvm.kernels.alphabets import Encoded

_BATCH = 2**17  # residues: a task whose words stay in cache


class Pieces(NamedTuple):
    """Runs of `counts` valid windows from `starts` in `codes`, in the sequences `owners`."""

    codes: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    owners: np.ndarray

    def take(self, indices: np.ndarray) -> "Pieces":
        """Return the pieces at `indices`."""
        return Pieces(self.codes, self.starts[indices], self.counts[indices], self.owners[indices])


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
            ends = offsets_of(np.repeat(X.lengths, 2))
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

    @property
    def longest(self) -> int:
        """The most residues in a sequence."""
        return int(self.sizes.max(initial=0))

    def apart(self) -> Self:
        """Return the same windows, each as a sequence of its own."""
        return replace(self, offsets=np.arange(self.n_residues + 1))

    def pieces(self, longest: int) -> Pieces:
        """Cut each run of valid windows into equal pieces of at most `longest`, in order."""
        valid = self.valid[: self.n_residues]
        is_bound = np.concatenate(([True], valid[1:] != valid[:-1], [False]))
        is_bound[self.offsets] = True
        bounds = np.flatnonzero(is_bound)
        sizes = np.diff(bounds) * valid[bounds[:-1]]
        n_pieces = -(-sizes // longest)
        runs, steps = ragged_range(n_pieces)
        starts, stops = (
            bounds[runs] + sizes[runs] * n // n_pieces[runs] for n in (steps, steps + 1)
        )
        return Pieces(
            self.codes, starts, stops - starts, self.offsets.searchsorted(starts, "right") - 1
        )


def in_batches(function: Callable[[Encoded], np.ndarray], X: Encoded) -> np.ndarray:
    """Return `function(X)`, computed on all threads for a few sequences at a time."""
    parts = [X.between(rows.start, rows.stop) for rows in batches(X.offsets, _BATCH)]
    return np.concatenate(run(function, parts))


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
