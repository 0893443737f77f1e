"""Intervals and tests that count each sample once, however many repeats held it out.

Every figure is close to a weighted mean over the held-out predictions. Summing its terms within
each independent unit (a group, or else a sample) gives a variance that repeats and relatives cannot
shrink (Obuchowski 1997). A proportion then gets Wilson's interval at the matching effective sample
size (Korn and Graubard 1998).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

LEVEL = 0.95
MOST_INFLATION = 2.0
_QUANTILE = (1 + LEVEL) / 2


class Estimate(NamedTuple):
    """A figure and its 95% interval. NaN stands for what the data cannot give."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Design:
    """The sample and the independent unit that each held-out prediction belongs to.

    `inflation` multiplies every variance: see `fold_inflation`.
    """

    samples: np.ndarray
    units: np.ndarray
    inflation: float = 1.0

    def proportion(self, values: np.ndarray, among: np.ndarray | None = None) -> Estimate:
        """Estimate the mean of `values`, which lie in [0, 1], over the predictions `among`."""
        among = np.ones(len(values), bool) if among is None else among
        if not among.any():
            return Estimate()
        mean, weights = values[among].mean(), among / among.sum()
        return self.bounded(mean, weights * (values - mean), weights)

    def bounded(self, value: float, terms: np.ndarray, weights: np.ndarray) -> Estimate:
        """Estimate a `value` in [0, 1] whose error is the sum of `terms`, of the given weights."""
        variance = _sum_of_squares(self.units, terms)
        if variance < 1e-15:  # no spread to measure: each unit may stand or fall as one
            return _wilson(float(value), 1 / _sum_of_squares(self.units, weights) / self.inflation)
        counted = weights > 0
        discount = (_student(self.samples[counted]) / _student(self.units[counted])) ** 2
        size = discount * value * (1 - value) / variance
        size = min(size, 1 / _sum_of_squares(self.samples, weights))
        return _wilson(float(value), size / self.inflation)

    def positive_mean(self, values: np.ndarray) -> Estimate:
        """Estimate the mean of losses, which are skewed, on the scale of their logarithm."""
        mean, n_units = float(values.mean()), len(np.unique(self.units))
        if n_units < 2 or not mean:
            return Estimate(mean)
        variance = _sum_of_squares(self.units, (values - mean) / len(values))
        spread = np.sqrt(self.inflation * variance * n_units / (n_units - 1)) / mean
        factor = float(np.exp(_student(self.units) * spread))
        return Estimate(mean, mean / factor, mean * factor)

    def p_value(self, differences: np.ndarray) -> float:
        """Test, two-sided, that paired losses do not differ: McNemar's test, summed by unit."""
        sums = np.bincount(self.units, differences)
        sums = sums[sums != 0]
        if not len(sums):
            return 1.0
        excess = max(0, abs(sums.sum()) - abs(sums).min())  # the continuity correction
        return float(2 * ndtr(-excess / np.sqrt(self.inflation * (sums @ sums))))


def fold_inflation(balanced_error: float, n_classes: int) -> float:
    """Return how far cross-validation's variance exceeds that of an independent test set.

    Two samples each train the model that tests the other, so their errors are correlated (Bengio
    and Grandvalet 2004). At chance this about doubles the variance, and it fades as the classes
    separate. The curve between those ends is a rule of thumb, which benchmarks/coverage.py checks.
    """
    return min(MOST_INFLATION, 1 + (balanced_error / (1 - 1 / n_classes)) ** 0.5)


def _sum_of_squares(owners: np.ndarray, terms: np.ndarray) -> float:
    return float(np.square(np.bincount(owners, terms)).sum())


def _student(owners: np.ndarray) -> float:
    return stdtrit(np.count_nonzero(np.bincount(owners)) - 1, _QUANTILE)


def _wilson(p: float, n: float) -> Estimate:
    k = ndtri(_QUANTILE) ** 2 / n
    centre, half = (p + k / 2) / (1 + k), np.sqrt(k * p * (1 - p) + k * k / 4) / (1 + k)
    return Estimate(p, float(np.clip(centre - half, 0, p)), float(np.clip(centre + half, p, 1)))
