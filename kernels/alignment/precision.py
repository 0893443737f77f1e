"""Exact alignment values at the speed of narrow lanes: what overflows is redone wider."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alignment.recurrences import Best, Logarithm, Sum
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alignment.striped import walk_diagonal
from seqsvm.kernels.alignment.walk import SHRINKAGE, Pairs, padded_table, walk
from seqsvm.kernels.alphabets import Encoded

# Gives the values of the pairs, and marks those that were out of its range. Both are flat.
Attempt = Callable[[Encoded, Encoded, Pairs], tuple[np.ndarray, np.ndarray]]
Walker = Callable[..., tuple[np.ndarray, np.ndarray]]

_LOG_OF_ZERO = -1e300


def matrix_values(
    attempts: list[Attempt], queries: Encoded, targets: Encoded, wanted: np.ndarray
) -> np.ndarray:
    """Return a matrix with each `wanted` value from the first of the `attempts` to hold it."""
    values, failed = (flat.reshape(wanted.shape) for flat in attempts[0](queries, targets, None))
    places = np.flatnonzero(failed & wanted)
    if len(places) > 0.8 * wanted.size:
        return matrix_values(attempts[1:], queries, targets, wanted)
    if len(places):
        pairs = np.divmod(places, len(targets))
        values.flat[places] = pair_values(attempts[1:], queries, targets, pairs)
    return values


def pair_values(
    attempts: list[Attempt],
    queries: Encoded,
    targets: Encoded,
    pairs: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """Return the value of each pair from the first of the `attempts` to hold it."""
    values, failed = attempts[0](queries, targets, pairs)
    if failed.any():
        left = pairs[0][failed], pairs[1][failed]
        values[failed] = pair_values(attempts[1:], queries, targets, left)
    return values


def own_values(attempts: list[Attempt], X: Encoded) -> np.ndarray:
    """Return the value of each sequence against itself."""
    return pair_values(attempts, X, X, (np.arange(len(X)), np.arange(len(X))))


def best_score_attempts(scoring: Scoring, on_gpu: bool = False) -> list[Attempt]:
    """Return ways to find Smith-Waterman scores, the fastest first."""
    first = (gpu.walk, np.int16) if on_gpu else (walk, np.int8)
    attempts: list[Attempt] = []
    if scoring.denominator and scoring.gap_open >= scoring.gap_extend:
        whole = scoring.times(scoring.denominator).rounded()
        for walker, dtype in (first, (walk, np.int16)):
            limits = np.iinfo(dtype)
            if max(whole.magnitude, len(whole.scores)) <= limits.max:
                rule = Best(*np.array([limits.min, whole.gap_open, whole.gap_extend], dtype))
                table = padded_table(whole.scores, limits.min, dtype)
                attempts.append(partial(_in_integers, walker, rule, table, scoring.denominator))
    return [*attempts, partial(_in_logarithms, scoring, None)]


def sum_attempts(scoring: Scoring, beta: float, on_gpu: bool = False) -> list[Attempt]:
    """Return ways to find ln(K) / beta, the fastest first."""
    walkers = {np.float32: gpu.walk if on_gpu else walk, np.float64: walk}
    return _sum_attempts(scoring, beta, walkers)


def own_sum_attempts(scoring: Scoring, beta: float) -> list[Attempt]:
    """Return ways to find ln(K) / beta of a sequence against itself."""
    return _sum_attempts(scoring, beta, {np.float64: walk_diagonal})


def _sum_attempts(scoring: Scoring, beta: float, walkers: Mapping[Any, Walker]) -> list[Attempt]:
    attempts: list[Attempt] = []
    for dtype, walker in walkers.items():
        # No product is smaller than `padding * unit`, so none is a slow denormal number.
        smallest = float(np.finfo(dtype).tiny)
        padding, unit = smallest**0.35, smallest**0.64
        if beta * scoring.magnitude < -math.log(padding):
            costs = np.exp([-beta * scoring.gap_open, -beta * scoring.gap_extend])
            rule = Sum(*np.array([0, *costs, unit], dtype))
            table = padded_table(np.exp(beta * scoring.scores), padding, dtype)
            attempts.append(partial(_in_floats, walker, rule, table, beta))
    return [*attempts, partial(_in_logarithms, scoring, beta)]


def _in_integers(
    walker: Walker, rule: Best, table: np.ndarray, denominator: int, *pairs: Any
) -> tuple[np.ndarray, np.ndarray]:
    totals, _ = walker(rule, table, *pairs)
    scores = np.subtract(totals, rule.zero, dtype=float)
    return scores if denominator == 1 else scores / denominator, totals == ~rule.zero


def _in_floats(
    walker: Walker,
    rule: Sum,
    table: np.ndarray,
    beta: float,
    queries: Encoded,
    targets: Encoded,
    pairs: Pairs,
) -> tuple[np.ndarray, np.ndarray]:
    logarithms, shrinks = _log_sums(walker, rule, table, queries, targets, pairs)
    failed, shrunk = ~np.isfinite(logarithms), np.flatnonzero(shrinks)
    if len(shrunk):
        # Shrinking a lane but not its unit overweights alignments that start late. That matters
        # only if one of them overtakes a lead of some e^1000, and then one more shrinking shows it.
        those = np.divmod(shrunk, len(targets)) if pairs is None else np.take(pairs, shrunk, axis=1)
        larger = rule._replace(unit=rule.unit / SHRINKAGE)
        again, _ = _log_sums(walker, larger, table, queries, targets, tuple(those))
        failed[shrunk] |= ~np.isclose(again, logarithms[shrunk], rtol=0, atol=1e-6)
    return np.divide(logarithms, beta, out=logarithms), failed


def _log_sums(
    walker: Walker, rule: Sum, table: np.ndarray, *pairs: Any
) -> tuple[np.ndarray, np.ndarray]:
    totals, shrinks = walker(rule, table, *pairs)
    logarithms = (totals + rule.unit).astype(float)  # with the empty alignment
    np.log(logarithms, out=logarithms)
    logarithms -= np.log(float(rule.unit))
    if len(shrinks):
        logarithms -= shrinks * math.log(SHRINKAGE)
    return logarithms, shrinks


def _in_logarithms(
    scoring: Scoring, beta: float | None, *pairs: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Find ln(K) / beta, or without `beta` the best score, for any scoring and any length."""
    scaled = scoring.times(beta or 1)
    rule = Logarithm(_LOG_OF_ZERO, scaled.gap_open, scaled.gap_extend, beta is not None)
    totals, _ = walk(rule, padded_table(scaled.scores, _LOG_OF_ZERO, float), *pairs)
    values = np.logaddexp(totals, 0) / beta if beta else np.maximum(totals, 0)
    return values, np.zeros(values.shape, bool)
