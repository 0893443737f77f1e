"""The recurrence of local alignment, in three kinds of arithmetic.

With s the score of aligning x[i] with y[j], and o and e the costs of opening and extending a gap:

    match[i, j]      = s * (1 + any[i - 1, j - 1])
    any[i, j]        = match[i, j] + o * (down[i, j] + across[i, j])
    down[i + 1, j]   = match[i, j] + e * down[i, j]
    across[i, j + 1] = match[i, j] + o * down[i, j] + e * across[i, j]

So a gap pays to open when it ends. The sum of all `match` is the local-alignment kernel, less 1
(Saigo, Vert, Ueda and Akutsu 2004). With max for + and + for *, it is the Smith-Waterman score.
Each class is a named tuple of constants, so that jitted code can take it and call its methods:

- `match` is the first line, and `cell` the other three with what the cell adds to the total;
- `add` is +, and `extend` makes a gap longer by some positions;
- for `walk`, `restart` clears the lanes where a target starts, and `collect` joins the totals of
  the even and the odd columns.
"""

from typing import Any, NamedTuple

from seqsvm.core.jit import jit_methods
from seqsvm.core.simd import (
    Lanes,
    add_saturating,
    maximum,
    minimum,
    multiply_add,
    splat,
    subtract_saturating,
    where,
)
from seqsvm.core.simd_math import log_add_exp

Cell = tuple[Lanes, Lanes, Lanes, Lanes]  # any, across, down, and what was found


@jit_methods
class Best(NamedTuple):
    """The best score, in integers offset by `zero` so that saturation is the floor at nothing.

    This is Gotoh's shorter form, which needs `gap_open >= gap_extend`.
    """

    zero: Any
    gap_open: Any
    gap_extend: Any

    def match(self, diagonal: Lanes, score: Lanes) -> Lanes:
        return add_saturating(diagonal, score)

    def cell(self, match: Lanes, across: Lanes, down: Lanes) -> Cell:
        gapped = maximum(across, down)
        best = maximum(match, subtract_saturating(gapped, self.gap_open))
        across = maximum(subtract_saturating(across, self.gap_extend), best)
        return best, across, maximum(subtract_saturating(down, self.gap_extend), match), gapped

    def add(self, a: Lanes, b: Lanes) -> Lanes:
        return maximum(a, b)

    def extend(self, gap: Lanes, length: int) -> Lanes:
        cost = min(length * self.gap_extend, 2 * ~self.zero)  # only half of it may fit a lane
        return subtract_saturating(subtract_saturating(gap, cost // 2), cost - cost // 2)

    def restart(self, value: Lanes, starting: Lanes) -> Lanes:
        limit = where(starting, self.zero, splat(value, ~self.zero))  # once, since a blend is slow
        return minimum(value, limit)

    def collect(self, even: Lanes, odd: Lanes) -> Lanes:
        return odd  # `gapped` holds the matches to its left and above it, so these columns see all


@jit_methods
class Sum(NamedTuple):
    """The sum over alignments, in floats that count in a tiny `unit` to use their whole range.

    Taking `across` from `any` saves a multiplication, but cancels digits if o is far above e.
    """

    zero: Any
    gap_open: Any
    gap_extend: Any
    unit: Any

    def match(self, diagonal: Lanes, score: Lanes) -> Lanes:
        return score * (diagonal + self.unit)

    def cell(self, match: Lanes, across: Lanes, down: Lanes) -> Cell:
        total = multiply_add(self.gap_open, across + down, match)
        across = multiply_add(self.gap_extend - self.gap_open, across, total)
        return total, across, multiply_add(self.gap_extend, down, match), match

    def add(self, a: Lanes, b: Lanes) -> Lanes:
        return a + b

    def extend(self, gap: Lanes, length: int) -> Lanes:
        half = self.gap_extend ** (length / 2)  # the whole could underflow
        return gap * half * half

    def restart(self, value: Lanes, starting: Lanes) -> Lanes:
        return where(starting, 0, value)

    def collect(self, even: Lanes, odd: Lanes) -> Lanes:
        return even + odd


@jit_methods
class Logarithm(NamedTuple):
    """The logarithm of the sum if `soft`, and else the best score: slow, but never out of range."""

    zero: Any
    gap_open: Any
    gap_extend: Any
    soft: bool

    def match(self, diagonal: Lanes, score: Lanes) -> Lanes:
        return score + self.add(diagonal, score - score)

    def cell(self, match: Lanes, across: Lanes, down: Lanes) -> Cell:
        unless_across = self.add(match, down - self.gap_open)
        # A sum must count each alignment once. A best one may switch between gaps both ways.
        opener = match if self.soft else maximum(match, across - self.gap_open)
        return (
            self.add(unless_across, across - self.gap_open),
            self.add(unless_across, across - self.gap_extend),
            self.add(opener, down - self.gap_extend),
            match,
        )

    def add(self, a: Lanes, b: Lanes) -> Lanes:
        return log_add_exp(a, b) if self.soft else maximum(a, b)

    def extend(self, gap: Lanes, length: int) -> Lanes:
        return gap - length * self.gap_extend
