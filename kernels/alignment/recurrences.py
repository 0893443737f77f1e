"""The recurrence of local alignment, in three kinds of arithmetic.

With s the score of aligning x[i] with y[j], and o and e the costs of opening and extending a gap:

    match[i, j]      = s * (1 + any[i - 1, j - 1])
    down[i + 1, j]   = o * match[i, j] + e * down[i, j]
    across[i, j + 1] = o * (match[i, j] + down[i, j]) + e * across[i, j]
    any[i, j]        = match[i, j] + down[i, j] + across[i, j]

The sum of all `match` is the local-alignment kernel, less 1 (Saigo, Vert, Ueda and Akutsu 2004).
With max for + and + for *, it is the Smith-Waterman score. Each class here is a named tuple of
constants, so that it can be passed to jitted code, which calls its methods:

- `cell` gives `any`, the next `across` and `down`, and what the cell adds to the total;
- `collect` adds to the total what the cells of two neighbouring columns have found.
"""

from typing import Any, NamedTuple

from seqsvm.core.jit import jit_methods
from seqsvm.core.simd import (
    Lanes,
    add_saturating,
    maximum,
    multiply_add,
    subtract_saturating,
)
from seqsvm.core.simd_math import log_add_exp

Cell = tuple[Lanes, Lanes, Lanes, Lanes]


@jit_methods
class Best(NamedTuple):
    """The best score, in integers offset by `zero` so that saturation is the floor at nothing.

    This is Gotoh's shorter form, which needs `gap_open >= gap_extend`.
    """

    zero: Any
    gap_open: Any
    gap_extend: Any

    def cell(self, diagonal: Lanes, score: Lanes, across: Lanes, down: Lanes) -> Cell:
        gapped = maximum(across, down)
        best = maximum(add_saturating(diagonal, score), subtract_saturating(gapped, self.gap_open))
        across = maximum(subtract_saturating(across, self.gap_extend), best)
        down = maximum(subtract_saturating(down, self.gap_extend), best)
        return best, across, down, gapped

    def collect(self, total: Lanes, left: Lanes, right: Lanes) -> Lanes:
        # `gapped` holds the best scores to its left and above it, so every other column sees all.
        return maximum(total, right)


@jit_methods
class Sum(NamedTuple):
    """The sum over alignments, in floats that count in a tiny `unit` to use their whole range."""

    zero: Any
    gap_open: Any
    gap_extend: Any
    unit: Any

    def cell(self, diagonal: Lanes, score: Lanes, across: Lanes, down: Lanes) -> Cell:
        match = score * (diagonal + self.unit)
        unless_across = multiply_add(self.gap_open, down, match)  # a gap pays to open at its end
        return (
            multiply_add(self.gap_open, across, unless_across),
            multiply_add(self.gap_extend, across, unless_across),
            multiply_add(self.gap_extend, down, match),
            match,
        )

    def collect(self, total: Lanes, left: Lanes, right: Lanes) -> Lanes:
        return total + (left + right)


@jit_methods
class Logarithm(NamedTuple):
    """The logarithm of the sum if `soft`, and else the best score: slow, but never out of range."""

    zero: Any
    gap_open: Any
    gap_extend: Any
    soft: bool

    def add(self, a: Lanes, b: Lanes) -> Lanes:
        return log_add_exp(a, b) if self.soft else maximum(a, b)

    def cell(self, diagonal: Lanes, score: Lanes, across: Lanes, down: Lanes) -> Cell:
        match = score + self.add(diagonal, score - score)
        unless_across = self.add(match, down)
        # A sum must count each alignment once. A best one may switch between gaps both ways.
        opener = match if self.soft else maximum(match, across)
        return (
            self.add(unless_across, across),
            self.add(unless_across - self.gap_open, across - self.gap_extend),
            self.add(opener - self.gap_open, down - self.gap_extend),
            match,
        )

    def collect(self, total: Lanes, left: Lanes, right: Lanes) -> Lanes:
        return self.add(total, self.add(left, right))
