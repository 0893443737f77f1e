"""The count, mean and variance of every feature, in one pass that skips missing values."""

from typing import NamedTuple

import numpy as np

from seqsvm.core.jit import jit


class Moments(NamedTuple):
    """Each feature's number of observed values, their mean and their sum of squared deviations."""

    observed: np.ndarray
    mean: np.ndarray
    squares: np.ndarray

    def variance(self, ddof: int = 0) -> np.ndarray:
        """Return the variances, which are zero where there are too few values."""
        return self.squares / np.maximum(self.observed - ddof, 1)


def moments(values: np.ndarray, rows: np.ndarray | None = None) -> Moments:
    """Summarise the columns of `values` over `rows`. A column with no value has mean zero."""
    rows = np.arange(len(values)) if rows is None else rows
    count, origin, total, squares = np.zeros((4, values.shape[1]))
    _accumulate(np.ascontiguousarray(values), rows, count, origin, total, squares)
    shift = total / np.maximum(count, 1)
    return Moments(count, origin + shift, np.maximum(squares - total * shift, 0))


@jit
def _accumulate(
    values: np.ndarray,
    rows: np.ndarray,
    count: np.ndarray,
    origin: np.ndarray,
    total: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Sum each column's deviations from its first value, so that a constant gives exactly zero."""
    for i in rows:
        row = values[i]
        for j in range(len(row)):
            value, seen, first = row[j], count[j], origin[j]
            observed = value == value
            first = value if observed & (seen == 0) else first
            deviation = value - first if observed else 0.0
            origin[j] = first
            count[j] = seen + observed
            total[j] += deviation
            squares[j] += deviation * deviation
