"""Transformers for samples x probes tables. Each freezes what it learns from the training set."""

import logging
from numbers import Integral
from typing import Any, Self

import numpy as np

from seqsvm.core.checks import check_integer, check_number
from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.core.jit import jit
from seqsvm.pipelines.microarray.log_scale import look_unlogged
from seqsvm.pipelines.microarray.transformer import ProbeFilter, ProbeTransformer
from seqsvm.selection.moments import moments
from seqsvm.selection.scores import strongest

logger = logging.getLogger("seqsvm")

_LOG_CHOICES = {"auto": None, "yes": True, "no": False, True: True, False: False}


class MissingProbeFilter(ProbeFilter):
    """Drop the probes that are missing in too many training samples.

    Parameters
    ----------
    max_missing : float, default=0.5
        The largest share of missing values that a kept probe may have.

    Attributes
    ----------
    support_ : ndarray of shape (n_probes,)
        The mask of the kept probes.
    """

    def __init__(self, max_missing: float = 0.5) -> None:
        self.max_missing = max_missing

    def learn(self, values: np.ndarray) -> Self:
        check_number("max_missing", self.max_missing, "[0, 1)")
        missing = np.add.reduce(np.isnan(values), dtype=np.int32)
        self.support_ = missing / len(values) <= self.max_missing
        return self


class LogTransformer(ProbeTransformer):
    """Take log2 between a floor and a ceiling, unless the values are logarithms already.

    Logarithms pass through untouched: they are never floored.

    Parameters
    ----------
    log : {"auto", "yes", "no"} or bool, default="auto"
        Whether to take logarithms. `"auto"` decides from the training values.
    floor : float, optional
        Lower values, zeros and negatives included, are raised to this. By default it is the 10th
        percentile of the positive training values.
    ceiling : float, optional
        Higher values are lowered to this.

    Attributes
    ----------
    floor_ : float or None
        The floor in use, or `None` if no logarithm is taken.
    """

    def __init__(
        self, log: str | bool = "auto", floor: float | None = None, ceiling: float | None = None
    ) -> None:
        self.log = log
        self.floor = floor
        self.ceiling = ceiling

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the training samples `X`, and log what was decided."""
        logger.info(super().fit(X).describe())
        return self

    def learn(self, values: np.ndarray) -> Self:
        if self.log not in _LOG_CHOICES:
            raise unknown_name("setting of log", self.log, ["auto", "yes", "no"])
        forced = _LOG_CHOICES[self.log]
        self.floor_ = None
        if look_unlogged(values) if forced is None else forced:
            self.floor_ = _low_decile(values) if self.floor is None else self.floor
            check_number("floor", self.floor_)
            if self.ceiling is not None:
                check_number("ceiling", self.ceiling, f"({self.floor_:g}, inf]")
        return self

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.floor_ is None:
            return values
        return np.log2(np.clip(values, self.floor_, self.ceiling or np.inf, out=values), out=values)

    def describe(self) -> str:
        """Say in a sentence what was decided."""
        if self.floor_ is None:
            reason = "The values look like logarithms" if self.log == "auto" else "As asked"
            return f"{reason}: they are neither floored nor logged."
        reason = "The values do not look like logarithms" if self.log == "auto" else "As asked"
        ceiling = f" and a ceiling of {self.ceiling:g}" if self.ceiling else ""
        return f"{reason}: taking log2, with a floor of {self.floor_:.4g}{ceiling}."


def _low_decile(values: np.ndarray) -> float:
    if not (n_positive := np.count_nonzero(values > 0)):
        raise SeqsvmError('No value is positive, so none has a logarithm. Use log="no".')
    rank = np.count_nonzero(values <= 0) + (n_positive - 1) // 10  # NaN sorts last
    return float(np.partition(values, rank, axis=None)[rank])


class QuantileNormalizer(ProbeTransformer):
    """Give every sample the average training sample's distribution (Bolstad et al. 2003).

    Tied values take the reference at their mean rank, and missing values stay missing.

    Attributes
    ----------
    reference_ : ndarray of shape (n_probes,)
        The mean of the sorted training samples.
    """

    def learn(self, values: np.ndarray) -> Self:
        grid = np.linspace(0, 1, values.shape[1])
        observed = (row[~np.isnan(row)] for row in np.sort(values))
        curves = [
            row if len(row) == len(grid) else np.interp(grid, np.linspace(0, 1, len(row)), row)
            for row in observed
            if len(row)
        ]
        self.reference_ = np.mean(curves, axis=0)
        return self

    def apply(self, values: np.ndarray) -> np.ndarray:
        reference = np.array(self.reference_)  # writable, even in a memory-mapped model
        for row in values:
            observed = np.flatnonzero(row == row)
            _replace_by_rank(row, observed[np.argsort(row[observed])], reference)
        return values


@jit
def _replace_by_rank(row: np.ndarray, order: np.ndarray, reference: np.ndarray) -> None:
    n, last, start = len(order), len(reference) - 1, 0
    for stop in range(1, n + 1):
        if stop == n or row[order[stop]] != row[order[start]]:  # a run of ties ends
            position = last * ((start + stop - 1) / (2 * n - 2) if n > 1 else 0.5)
            below = int(position)
            rise = reference[min(below + 1, last)] - reference[below]
            for tied in range(start, stop):
                row[order[tied]] = reference[below] + (position - below) * rise
            start = stop


class VariationFilter(ProbeFilter):
    """Drop the probes that vary little across the training samples, and always the constant ones.

    Parameters
    ----------
    keep : float or int, default=1.0
        Keep at most this share (a float) or number (an int) of the probes, by variance.
    min_range : float, default=0
        A kept probe's maximum - minimum exceeds this. On log2 values, 1 is a twofold change.
    min_fold : float, optional
        A kept probe's maximum exceeds this multiple of its minimum. For unlogged values.

    Attributes
    ----------
    support_ : ndarray of shape (n_probes,)
        The mask of the kept probes.
    """

    def __init__(
        self, keep: float = 1.0, min_range: float = 0, min_fold: float | None = None
    ) -> None:
        self.keep = keep
        self.min_range = min_range
        self.min_fold = min_fold

    def learn(self, values: np.ndarray) -> Self:
        check_number("min_range", self.min_range, "[0, inf)")
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        self.support_ = high - low > self.min_range
        if self.min_fold is not None:
            check_number("min_fold", self.min_fold, "[1, inf)")
            self.support_ &= high > self.min_fold * low
        if (count := self._count(values.shape[1])) < np.count_nonzero(self.support_):
            self.support_ = strongest(moments(values).variance(1) * self.support_, count)
        return self

    def _count(self, n_probes: int) -> int:
        if isinstance(self.keep, Integral):
            check_integer("The number of probes to keep", self.keep)
            return int(self.keep)
        check_number("The share of probes to keep", self.keep, "(0, 1]")
        return max(1, round(self.keep * n_probes))


class ProbeScaler(ProbeTransformer):
    """Centre each probe, and divide it by its standard deviation.

    Parameters
    ----------
    damping : float, default=0
        No probe is divided by less than this share of the median standard deviation. Otherwise a
        probe that sat on the floor in training can swamp a new sample's score.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_probes,)
        What is subtracted from each probe, and what it is then divided by.
    """

    def __init__(self, damping: float = 0) -> None:
        self.damping = damping

    def learn(self, values: np.ndarray) -> Self:
        check_number("damping", self.damping, "[0, inf)")
        summary = moments(values)
        deviation = np.sqrt(summary.variance())
        varies = deviation > 0
        least = self.damping * np.median(deviation[varies]) if varies.any() else 0
        self.mean_, self.scale_ = summary.mean, np.where(varies, np.maximum(deviation, least), 1)
        return self

    def apply(self, values: np.ndarray) -> np.ndarray:
        values -= self.mean_
        values *= 1 / self.scale_
        return values
