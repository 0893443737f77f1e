"""Exact values at the speed of narrow lanes: what overflows is redone wider."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqsvm.core.parallel import run
from seqsvm.core.runs import batches, offsets_of
from seqsvm.kernels.alphabets import Encoded

Pairs = tuple[np.ndarray, np.ndarray]  # queries, in order, and their targets
Found = tuple[np.ndarray, np.ndarray]  # values, and a mask of those that are still to be found

_CELLS_PER_TASK = 10**7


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
        values[wanted] = self.paired(queries, targets, *wanted.nonzero())
        return values

    def paired(
        self, queries: Encoded, targets: Encoded, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the value of each query in `rows` with its target in `columns`, on all threads."""
        values, order = np.empty(len(rows)), np.argsort(rows, kind="stable")

        def climb(part: slice) -> None:
            left = order[part]
            for attempt in self.for_pairs:
                if len(left):
                    values[left], failed = attempt(queries, targets, (rows[left], columns[left]))
                    left = left[failed]

        cells = (queries.lengths[rows] * targets.lengths[columns])[order]
        run(climb, batches(offsets_of(cells), _CELLS_PER_TASK))
        return values
