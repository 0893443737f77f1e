"""The number formats in which Smith-Waterman scores and sums over alignments are tried."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from seqsvm.core.simd import lane_count
from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alignment.ladder import Found, Ladder, Pairs
from seqsvm.kernels.alignment.packing import padded_table
from seqsvm.kernels.alignment.recurrences import Best, Logarithm, Sum
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alignment.striped import SHRINKAGE, striped
from seqsvm.kernels.alignment.walk import walk
from seqsvm.kernels.alphabets import Encoded

_LOG_OF_ZERO = -1e300
_CEILING = 2.0**900  # a float64 sum above this is shrunk before it can overflow
_ROUNDING = 2e-7  # the largest relative error that one cell may add
_LONG = 4000  # the sum for two sequences of this length seldom fits float32
_SWEEP_COST, _SWEEP_START = 1.4, 22  # of a vector of `striped` and a sweep, in vectors of `walk`


def best_scores(scoring: Scoring) -> Ladder:
    """Return the ways to find Smith-Waterman scores."""
    ways = []
    if scoring.denominator and scoring.gap_open >= scoring.gap_extend:
        whole = scoring.times(scoring.denominator).rounded()
        for dtype in (np.int16,) if gpu.takes(len(whole.scores)) else (np.int8, np.int16):
            limits = np.iinfo(dtype)
            if max(whole.magnitude, len(whole.scores)) <= limits.max:
                rule = Best(*np.array([limits.min, whole.gap_open, whole.gap_extend], dtype))
                table = padded_table(whole.scores, limits.min, dtype)
                ways.append(_Integers(rule, table, scoring.denominator))
    return Ladder(
        [way.for_all for way in ways],
        [*(way.for_pairs for way in ways[-1:]), partial(_in_logarithms, scoring, None)],
    )


def log_sums(scoring: Scoring, beta: float) -> Ladder:
    """Return the ways to find ln(K) / beta."""

    def if_in_range(way: Callable[..., Found], dtype: type) -> list[Callable[..., Found]]:
        # No product is smaller than `padding * unit`, so none is a slow denormal number.
        limits = np.finfo(dtype)
        padding, unit = float(limits.tiny) ** 0.35, float(limits.tiny) ** 0.64
        if beta * scoring.magnitude >= -math.log(padding):
            return []
        gap_open, gap_extend = np.exp([-beta * scoring.gap_open, -beta * scoring.gap_extend])
        if float(limits.eps) * gap_open / gap_extend > _ROUNDING:
            return []
        rule = Sum(*np.array([0, gap_open, gap_extend, unit], dtype))
        table = padded_table(np.exp(beta * scoring.scores), padding, dtype)
        return [partial(way, rule, table, beta)]

    return Ladder(
        if_in_range(_in_singles, np.float32),
        [*if_in_range(_in_doubles, np.float64), partial(_in_logarithms, scoring, beta)],
    )


class _Integers(NamedTuple):
    rule: Best
    table: np.ndarray
    denominator: int

    def for_all(self, queries: Encoded, targets: Encoded, wanted: np.ndarray) -> Found:
        if gpu.takes(len(self.table) - 1):
            return self._scores(gpu.walk(self.rule, self.table, queries, targets))
        columns = max(len(targets.codes) / lane_count(self.table.dtype), targets.lengths.max())
        sweeps = np.einsum("ij,j->i", wanted, targets.lengths)
        vectors = queries.lengths / lane_count(np.int16)
        if sweeps @ (_SWEEP_COST * vectors + _SWEEP_START) < len(queries.codes) * columns:
            return np.zeros(wanted.shape), wanted  # so few are quicker pair by pair
        return self._scores(walk(self.rule, self.table, queries, targets))

    def for_pairs(self, queries: Encoded, targets: Encoded, pairs: Pairs) -> Found:
        top = ~self.rule.zero  # which nothing can pass
        return self._scores(striped(self.rule, self.table, queries, targets, pairs, top)[0])

    def _scores(self, totals: np.ndarray) -> Found:
        scores = np.subtract(totals, self.rule.zero, dtype=float)
        return np.divide(scores, self.denominator, out=scores), totals == ~self.rule.zero


def _in_singles(
    rule: Sum, table: np.ndarray, beta: float, queries: Encoded, targets: Encoded, _: np.ndarray
) -> Found:
    """Which pairs this leaves depends on each pair alone, since the next way rounds otherwise."""
    long = np.outer(queries.lengths > _LONG, targets.lengths > _LONG)
    if long.all():
        return np.zeros(long.shape), long
    totals = (gpu.walk if gpu.takes(len(table) - 1) else walk)(rule, table, queries, targets)
    logarithms = _logarithms(totals, rule)
    return np.divide(logarithms, beta, out=logarithms), long | ~np.isfinite(totals)


def _in_doubles(
    rule: Sum, table: np.ndarray, beta: float, queries: Encoded, targets: Encoded, pairs: Pairs
) -> Found:
    def attempt(rule: Sum, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        totals, shrinks = striped(rule, table, queries, targets, pairs, _CEILING)
        return _logarithms(totals, rule) - shrinks * math.log(SHRINKAGE), shrinks > 0

    logarithms, shrunk = attempt(rule, pairs)
    failed = ~np.isfinite(logarithms)
    if shrunk.any():
        # Shrinking a column but not its unit overweights alignments that start late. That matters
        # only if one of them overtakes a lead of some e^1000, and then one more shrinking shows it.
        smaller = rule._replace(unit=rule.unit / SHRINKAGE)
        again, _ = attempt(smaller, (pairs[0][shrunk], pairs[1][shrunk]))
        failed[shrunk] |= ~np.isclose(again, logarithms[shrunk], rtol=0, atol=1e-6)
    return logarithms / beta, failed


def _logarithms(totals: np.ndarray, rule: Sum) -> np.ndarray:
    logarithms = (totals + rule.unit).astype(float)  # with the empty alignment
    np.log(logarithms, out=logarithms)
    logarithms -= np.log(float(rule.unit))
    return logarithms


def _in_logarithms(
    scoring: Scoring, beta: float | None, queries: Encoded, targets: Encoded, pairs: Pairs
) -> Found:
    """Find ln(K) / beta, or without `beta` the best score, for any scoring and any length."""
    scaled = scoring.times(beta or 1)
    rule = Logarithm(_LOG_OF_ZERO, scaled.gap_open, scaled.gap_extend, beta is not None)
    table = padded_table(scaled.scores, _LOG_OF_ZERO, float)
    totals, _ = striped(rule, table, queries, targets, pairs, math.inf)
    values = np.logaddexp(totals, 0) / beta if beta else np.maximum(totals, 0)
    return values, np.zeros(values.shape, bool)
