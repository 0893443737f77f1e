"""How well scores rank the members of a class above the other samples."""

import numpy as np
from numpy.typing import ArrayLike


def auc(is_positive: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve, in which ties count half. NaN without both classes."""
    return roc_n(is_positive, scores, np.inf)


def roc50(is_positive: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve up to the 50th false positive, scaled to at most 1."""
    return roc_n(is_positive, scores, 50)


def roc_n(is_positive: ArrayLike, scores: ArrayLike, n: float) -> float:
    """Return the mean share of positives ranked above each of the `n` best negatives.

    Gribskov and Robinson (1996). Tied samples are taken in random order, on average.
    """
    is_positive, scores = np.asarray(is_positive, bool), np.asarray(scores, float)
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return np.nan
    best = negatives[-round(min(n, len(negatives))) :]
    # The r-th of t tied negatives comes after a share (r - 1/2) / t of the positives it ties with.
    first, last = negatives.searchsorted(best), negatives.searchsorted(best, "right")
    along = (last - np.arange(len(negatives))[-len(best) :] - 0.5) / (last - first)
    below, not_above = positives.searchsorted(best), positives.searchsorted(best, "right")
    return float(1 - np.mean(not_above - along * (not_above - below)) / len(positives))


def placements(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the share of the other class that each sample is ranked rightly against.

    Their mean over either class is the AUC, and their spread gives its variance (DeLong 1988).
    """
    result = np.empty(len(scores))
    for side, ranked in ((is_positive, scores), (~is_positive, -scores)):
        others, own = np.sort(ranked[~side]), ranked[side]
        result[side] = (others.searchsorted(own) + others.searchsorted(own, "right")) / 2
        result[side] /= len(others)
    return result
