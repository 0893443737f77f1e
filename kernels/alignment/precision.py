"""Exact alignment values at the speed of narrow lanes: what overflows is redone wider."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from seqsvm.kernels.alignment import gpu
from seqsvm.kernels.alignment.recurrences import Best, Logarithm, Sum
from seqsvm.kernels.alignment.scoring import Scoring
from seqsvm.kernels.alignment.striped import SHRINKAGE, striped_sums
from seqsvm.kernels.alignment.walk import Pairs, padded_table, walk
from seqsvm.kernels.alphabets import Encoded

# Gives the values of the pairs, and marks those that were out of its range. Both are flat.
Attempt = Callable[[Encoded, Encoded, Pairs], tuple[np.ndarray, np.ndarray]]
Walker = Callable[..., np.ndarray]

_LOG_OF_ZERO = -1e300


def matrix_values(
    attempts: list[Attempt], queries: Encoded, targets: Encoded, wanted: np.ndarray
) -> np.ndarray:
    """Return a matrix with each `wanted` value from the first of the `attempts` to hold it."""
    values, failed = (flat.reshape(wanted.shape) for flat in attempts[0](queries, targets, None))
    places = np.flatnonzero(failed & wanted)
    if len(places) > 0.8 * wanted.size:  # all queries can then share each vector of targets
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


def sum_attempts(
    scoring: Scoring, beta: float, on_gpu: bool = False, large: bool = False
) -> list[Attempt]:
    """Return ways to find ln(K) / beta, the fastest first. `large` values skip float32."""
    in_singles = partial(_in_singles, gpu.walk if on_gpu else walk)
    ways: dict[Any, Any] = {} if large else {np.float32: in_singles}
    attempts: list[Attempt] = []
    for dtype, way in (ways | {np.float64: _in_doubles}).items():
        # No product is smaller than `padding * unit`, so none is a slow denormal number.
        smallest = float(np.finfo(dtype).tiny)
        padding, unit = smallest**0.35, smallest**0.64
        if beta * scoring.magnitude < -math.log(padding):
            costs = np.exp([-beta * scoring.gap_open, -beta * scoring.gap_extend])
            rule = Sum(*np.array([0, *costs, unit], dtype))
            table = padded_table(np.exp(beta * scoring.scores), padding, dtype)
            attempts.append(partial(way, rule, table, beta))
    return [*attempts, partial(_in_logarithms, scoring, beta)]


def _in_integers(
    walker: Walker, rule: Best, table: np.ndarray, denominator: int, *pairs: Any
) -> tuple[np.ndarray, np.ndarray]:
    totals = walker(rule, table, *pairs)
    scores = np.subtract(totals, rule.zero, dtype=float)
    return scores if denominator == 1 else scores / denominator, totals == ~rule.zero


def _in_singles(
    walker: Walker, rule: Sum, table: np.ndarray, beta: float, *pairs: Any
) -> tuple[np.ndarray, np.ndarray]:
    logarithms = _logarithms(walker(rule, table, *pairs), rule)
    return np.divide(logarithms, beta, out=logarithms), ~np.isfinite(logarithms)


def _in_doubles(
    rule: Sum, table: np.ndarray, beta: float, queries: Encoded, targets: Encoded, pairs: Pairs
) -> tuple[np.ndarray, np.ndarray]:
    def attempt(rule: Sum, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals, shrinks = striped_sums(rule, table, queries, targets, listed)
        return _logarithms(totals, rule) - shrinks * math.log(SHRINKAGE), shrinks > 0

    listed = np.array(pairs or np.divmod(np.arange(len(queries) * len(targets)), len(targets)))
    logarithms, shrunk = attempt(rule, listed)
    failed = ~np.isfinite(logarithms)
    if shrunk.any():
        # Shrinking a row but not its unit overweights alignments that start late. That matters
        # only if one of them overtakes a lead of some e^1000, and then one more shrinking shows it.
        again, _ = attempt(rule._replace(unit=rule.unit / SHRINKAGE), listed.compress(shrunk, 1))
        failed[shrunk] |= ~np.isclose(again, logarithms[shrunk], rtol=0, atol=1e-6)
    return logarithms / beta, failed


def _logarithms(totals: np.ndarray, rule: Sum) -> np.ndarray:
    logarithms = (totals + rule.unit).astype(float)  # with the empty alignment
    np.log(logarithms, out=logarithms)
    logarithms -= np.log(float(rule.unit))
    return logarithms


def _in_logarithms(
    scoring: Scoring, beta: float | None, *pairs: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Find ln(K) / beta, or without `beta` the best score, for any scoring and any length."""
    scaled = scoring.times(beta or 1)
    rule = Logarithm(_LOG_OF_ZERO, scaled.gap_open, scaled.gap_extend, beta is not None)
    totals = walk(rule, padded_table(scaled.scores, _LOG_OF_ZERO, float), *pairs)
    values = np.logaddexp(totals, 0) / beta if beta else np.maximum(totals, 0)
    return values, np.zeros(values.shape, bool)
