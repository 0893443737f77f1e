"""Telling logarithms from unlogged intensities or ratios, by the values alone."""

import numpy as np

from seqsvm.core.jit import jit

_LARGEST_LOG = 50.0  # no instrument spans 2^50
_STRAY_SHARE = 0.01  # so few cells prove nothing
_SKEWED = 2.0  # the exponential distribution's skewness; logged counts stay below it
_WIDE = 0.35  # standard deviation over mean


def look_unlogged(values: np.ndarray) -> bool:
    """Return whether the table `values` holds intensities or ratios, and not their logarithms.

    Large values prove it, even beside negative ones, which background subtraction leaves. Small
    values are unlogged ratios if they are positive, and spread widely with a long right tail.
    """
    cells = values.ravel()
    large, positive, negative = _count_kinds(cells)
    strays = _STRAY_SHARE * (positive + negative)
    if large > strays:
        return True
    if negative > strays or not positive:
        return False
    mean, second, third = np.divide(_sum_small_powers(cells), positive - large)
    variance = second - mean**2
    central_third = third - 3 * mean * variance - mean**3
    return bool(variance > (_WIDE * mean) ** 2 and central_third > _SKEWED * variance**1.5)


@jit
def _count_kinds(cells: np.ndarray) -> tuple[int, int, int]:
    large = positive = negative = 0
    for i in range(len(cells)):
        large += cells[i] > _LARGEST_LOG
        positive += cells[i] > 0
        negative += cells[i] < 0
    return large, positive, negative


@jit
def _sum_small_powers(cells: np.ndarray) -> tuple[float, float, float]:
    first = second = third = 0.0
    for i in range(len(cells)):
        x = cells[i] if (cells[i] > 0) & (cells[i] <= _LARGEST_LOG) else 0.0
        first += x
        second += x * x
        third += x * x * x
    return first, second, third
