"""What a pair of windows is worth, written in the three ways that the algorithms need."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb


@dataclass(frozen=True)
class Weights:
    """Two windows of `length` letters that differ in d places add `by_distance[d]` to a kernel.

    Windows further apart add nothing.
    """

    length: int
    by_distance: tuple[int, ...]

    @property
    def allows_mismatches(self) -> bool:
        """Whether unequal windows can add anything."""
        return len(self.by_distance) > 1

    @cached_property
    def by_size(self) -> dict[int, int]:
        """The weight c_s of each spectrum on s of the positions, in a sum that gives the kernel.

        Windows at distance d agree on C(length - d, s) subsets of s positions, so
        by_distance[d] = sum_s c_s C(length - d, s), which is triangular (Kuksa et al., 2008).
        """
        solved: dict[int, int] = {}
        for distance, weight in reversed(list(enumerate(self.by_distance))):
            agreeing = self.length - distance
            if rest := weight - sum(c * comb(agreeing, size) for size, c in solved.items()):
                solved[agreeing] = rest
        return solved

    @cached_property
    def n_subsets(self) -> dict[int, int]:
        """The number of spectra of each size in that sum."""
        return {size: comb(self.length, size) for size in self.by_size}

    def subsets(self) -> Iterator[tuple[tuple[int, ...], float]]:
        """Yield the positions and the weight of each spectrum in that sum."""
        for size, weight in self.by_size.items():
            for positions in combinations(range(self.length), size):
                yield positions, float(weight)

    def eigenvalue(self, n_letters: int, order: int) -> int:
        """Return an eigenvalue of the matrix of weights between all possible windows.

        Its eigenvectors are products of one vector per position: `order` of them sum to zero, and
        the others are constant. A subset counts only if it includes the former.
        """
        return sum(
            weight * comb(self.length - order, size - order) * n_letters ** (self.length - size)
            for size, weight in self.by_size.items()
            if size >= order
        )
