"""Exact values at the speed of narrow lanes: what overflows is redone wider."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqsvm.kernels.alphabets import Encoded

Pairs = tuple[np.ndarray, np.ndarray]  # queries, in order, and their targets
Found = tuple[np.ndarray, np.ndarray]  # values, and a mask of those that are still to be found


class Ladder(NamedTuple):
    """Ways to find values, the fastest first. What one leaves goes to the next.

    Those `for_all` take a mask of the pairs that are wanted, and those `for_pairs` a list.
    """

    for_all: list[Callable[[Encoded, Encoded, np.ndarray], Found]]
    for_pairs: list[Callable[[Encoded, Encoded, Pairs], Found]]

    def matrix(self, queries: Encoded, targets: Encoded, wanted: np.ndarray) -> np.ndarray:
        """Return a matrix that holds each `wanted` value."""
        values = np.zeros(wanted.shape)
        for attempt in self.for_all:
            found, failed = attempt(queries, targets, wanted)
            np.copyto(values, found, where=wanted)
            wanted = wanted & failed
            if not wanted.any():
                return values
        rows, columns = wanted.nonzero()
        values[rows, columns] = self.paired(queries, targets, (rows, columns))
        return values

    def paired(self, queries: Encoded, targets: Encoded, pairs: Pairs) -> np.ndarray:
        """Return the value of each pair."""
        values, left = np.empty(len(pairs[0])), np.arange(len(pairs[0]))
        for attempt in self.for_pairs:
            if len(left):
                values[left], failed = attempt(queries, targets, (pairs[0][left], pairs[1][left]))
                left = left[failed]
        return values
