"""How well each feature, taken alone, separates the classes.

With m and s for the mean and the sample standard deviation in each of two classes:

    fisher        (m1 - m2)^2 / (s1^2 + s2^2)
    welch         |m1 - m2| / sqrt(s1^2 / n1 + s2^2 / n2)
    golub         |m1 - m2| / (s1 + s2), the signal-to-noise ratio of Golub et al. (1999)
    mann-whitney  |2 U / (n1 n2) - 1|, where U counts the pairs that one class wins, ties as half

With more classes, a feature gets the best of its scores for one class against the rest.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqsvm.core.errors import unknown_name
from seqsvm.core.jit import jit
from seqsvm.selection.moments import Moments, moments

Contrast = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # values, rows, other rows


def score_features(
    name: str, values: np.ndarray, y: np.ndarray, rows: np.ndarray | None = None
) -> np.ndarray:
    """Return the score `name` of each column of `values`, over `rows`. NaN cells are skipped."""
    check_score(name)
    rows = np.arange(len(y)) if rows is None else rows
    classes, members = np.unique(y[rows], return_inverse=True)
    contrasts = [members == index for index in range(1 if len(classes) == 2 else len(classes))]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = [SCORES[name](values, rows[inside], rows[~inside]) for inside in contrasts]
    return np.fmax.reduce(scores, initial=0.0)  # 0 / 0, from a constant feature, becomes 0


def check_score(name: str) -> None:
    """Refuse a `name` that is not one of the scores."""
    if name not in SCORES:
        raise unknown_name("feature score", name, SCORES)


def strongest(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the mask of the `count` largest scores. Of equal scores, the last ones win."""
    if count >= len(scores):
        return np.ones(len(scores), dtype=bool)
    threshold = np.partition(scores, -count)[-count]
    kept = scores >= threshold
    if excess := np.count_nonzero(kept) - count:
        kept[np.flatnonzero(scores == threshold)[:excess]] = False
    return kept


def _standardised_gap(
    noise: Callable[[Moments, Moments], np.ndarray],
    power: int,
    values: np.ndarray,
    rows: np.ndarray,
    other_rows: np.ndarray,
) -> np.ndarray:
    a, b = moments(values, rows), moments(values, other_rows)
    gap = np.abs(a.mean - b.mean) * (a.observed * b.observed > 0)
    return gap**power / noise(a, b)


def _fisher_noise(a: Moments, b: Moments) -> np.ndarray:
    return a.variance(1) + b.variance(1)


def _welch_noise(a: Moments, b: Moments) -> np.ndarray:
    return np.sqrt(a.variance(1) / a.observed + b.variance(1) / b.observed)


def _golub_noise(a: Moments, b: Moments) -> np.ndarray:
    return np.sqrt(a.variance(1)) + np.sqrt(b.variance(1))


def _mann_whitney(values: np.ndarray, rows: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
    a, b = (np.sort(np.ascontiguousarray(values[side].T)) for side in (rows, other_rows))
    scores = np.empty(len(a))
    _dominance(a, b, scores)
    return scores


@jit
def _dominance(a: np.ndarray, b: np.ndarray, scores: np.ndarray) -> None:
    """Merge each sorted row of `a` with that of `b`, in which NaN comes last."""
    for feature in range(len(a)):
        others = b[feature]
        n_others = len(others)
        while n_others > 0 and others[n_others - 1] != others[n_others - 1]:
            n_others -= 1
        below = not_above = twice_u = pairs = 0
        for value in a[feature]:
            if value != value:
                break
            while below < n_others and others[below] < value:
                below += 1
            while not_above < n_others and others[not_above] <= value:
                not_above += 1
            twice_u += below + not_above
            pairs += n_others
        scores[feature] = abs(twice_u - pairs) / pairs


SCORES: dict[str, Contrast] = {
    "fisher": partial(_standardised_gap, _fisher_noise, 2),
    "welch": partial(_standardised_gap, _welch_noise, 1),
    "golub": partial(_standardised_gap, _golub_noise, 1),
    "mann-whitney": _mann_whitney,
}
